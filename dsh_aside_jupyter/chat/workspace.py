"""What conversations share: a client of the Host, the settings, and perhaps a notebook."""

from __future__ import annotations

import os
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from ..config import Settings
from ..errors import DshError
from ..host.connection import Connection
from ..host.plugin import Plugin
from ..host.protocol import ASIDE_PREFIX, Owner
from ..host.records import Records, Stored
from ..host.wire import SessionSummary
from ..models.catalog import Models
from ..models.providers import Providers
from ..notebook.notebook import Notebook
from ..probe.masking import find_secrets
from .asking.interactions import Interactions


class ChatRecord(Stored):
    #: The path of the notebook that the chat belongs to, if it belongs to one.
    notebook: str = ""


class HostClient:
    """One client of a Host. It can serve any number of notebooks."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.plugin = Plugin(connection)
        self.models = Models(connection)
        self.providers = Providers(connection, self.models)
        self.interactions = Interactions(connection)
        self.chat_records = Records(connection, ChatRecord, "chats")

    async def list_chats(self) -> list[SessionSummary]:
        """The Host's main chats, the most recently used first."""
        listed = await self.connection.call("session/list", _request={})
        summaries = map(SessionSummary.model_validate, listed["items"])
        return [
            s
            for s in summaries
            if s.origin != "subagent" and not s.session_id.startswith(ASIDE_PREFIX)
        ]

    async def close(self) -> None:
        self.connection.failed.emit(DshError("The client was closed."))
        await self.connection.close()


@dataclass(frozen=True, eq=False)
class Workspace:
    host: HostClient
    settings: Settings
    notebook: Notebook | None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def notebook_path(self) -> str:
        """Empty if there is no notebook, or if it has no file."""
        return str(self.notebook.path) if self.notebook and self.notebook.path else ""

    @property
    def folder(self) -> Path:
        return Path(self.notebook_path).parent if self.notebook_path else Path.cwd()

    def as_owner(self, session_id: str, *, with_secrets: bool = True) -> Owner:
        return {
            "session": session_id,
            "client": self.host.connection.client_id,
            "notebook": self.id,
            "secrets": self._secrets() if with_secrets else [],
        }

    def _secrets(self) -> list[str]:
        if self.notebook:
            return self.notebook.inspector.masker().known
        return sorted(find_secrets(list(os.environ.copy().items())))
