"""A main chat."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import DshAside
from ..errors import InputError
from ..host.records import Stored
from ..host.wire import Json, Route
from . import instructions
from .hosted import Hosted
from .policies import chat_policy
from .rail import Rail
from .surroundings import Capture, Content, Known

if TYPE_CHECKING:
    from .hub import Hub

PERMISSIONS = ("read-only", "workspace-write", "danger-full-access")
# What DSH's standard preset takes before the first word.
_STANDARD_PRESET_TOKENS = 8300
_SMALL_WINDOW = 32_000
_SMALL_PRESET = "minimal"


class ChatRecord(Stored):
    #: The path of the notebook that the chat belongs to, if it belongs to one.
    notebook: str = ""


@dataclass(frozen=True)
class Basis:
    """What a side conversation inherits, fixed at its first question."""

    session: str
    #: The last event of the parent's log to inherit, and how many turns are complete by then.
    seq: int
    turns: int
    #: Of the turn that was running, if one was.
    digest: str

    @property
    def cut(self) -> Json | None:
        return (
            {"session": self.session, "seq": self.seq, "turns": self.turns} if self.turns else None
        )

    @property
    def system(self) -> str | None:
        """The system prompt, where there is none to inherit."""
        return None if self.turns else instructions.SYSTEM


def new_chat_id() -> str:
    return f"jupyter-{uuid.uuid4()}"


class MainChat(Hosted):
    """The session is created by the first turn, command or aside, and not before.

    `locate` gives the real id, for a chat that must be usable before the Host is up.
    """

    kind = "main"

    def __init__(
        self,
        hub: Hub,
        session_id: str,
        cwd: Path,
        permission: str | None = None,
        locate: Callable[[], Awaitable[str]] | None = None,
    ) -> None:
        super().__init__(hub, session_id, own_only=False)
        self.rail = Rail(self)
        self._cwd = cwd
        self._permission = permission and _checked(permission)
        self._locate = locate
        self._governed_on: object = None
        self._is_ours = False
        self._locating = asyncio.Lock()
        self._creating = asyncio.Lock()

    @property
    def owner(self) -> Json | None:
        kernel = self.hub.connection.kernel_id
        return {"session": self.id, "kernel": kernel} if self._is_ours else None

    @property
    def cwd(self) -> str:
        return self.fold.facts.cwd or str(self._cwd)

    @property
    def route(self) -> Route | None:
        return self._choice or self.fold.facts.route or self.hub.models.default

    @property
    def permission(self) -> str:
        logged = None if self._needs_permission else self.fold.facts.permission
        return logged or self._permission or DshAside.instance().permission

    @property
    def context_tokens(self) -> int:
        # A turn that was stopped reports no usage, and has still fixed the preset.
        is_standard = self.fold.turn and self.fold.facts.preset != _SMALL_PRESET
        return max(super().context_tokens, _STANDARD_PRESET_TOKENS if is_standard else 0)

    async def create(self) -> None:
        await self._materialise()

    async def notice_creation(self) -> None:
        async with self._creating:
            if not self.exists:
                await self.mirror.sync(again=True)

    async def choose_permission(self, preset: str) -> None:
        self._permission = _checked(preset)
        await self.open()
        if self.exists:
            await self._execute(f"/permission {preset}")
        self.changed.emit(None)

    async def rename(self, title: str) -> None:
        await self._materialise()
        self.fold.facts.title = (await self._call("session/rename", title=title))["title"]
        self.changed.emit(None)

    async def commands(self) -> list[Json]:
        if not self.exists:
            return []
        return list(await self.hub.connection.call("commands/list", agentId=self.id))

    async def skills(self) -> list[Json]:
        """These are not commands: DSH loads one when a prompt holds `/name`."""
        return list((await self._call("skills/list"))["skills"]) if self.exists else []

    async def paths(self, query: str) -> list[str]:
        """The files and folders that `@query` may mean."""
        if not self.exists:
            # DSH lists only for a session, and completing a word must not create one.
            folder, slash, start = query.rpartition("/")
            entries = sorted(await asyncio.to_thread(_entries, Path(self.cwd, folder)))
            return [f"{folder}{slash}{name}" for name in entries if name.startswith(start)]
        found = await self.hub.connection.call("fileReferences/list", agentId=self.id, query=query)
        return [each["path"] + "/" * (each["kind"] == "directory") for each in found]

    async def basis(self) -> Basis:
        await self.hub.connection.require_plugin()
        # After the messages that were sent, and the choices that were made, before this moment.
        async with self._in_order, self._choosing:
            await self.open()
        fold = self.fold
        if fold.running_since is None:
            return Basis(self.id, fold.cursor, fold.turn, "")
        digest = instructions.digest(self.transcript.of_turn(fold.turn))
        return Basis(self.id, fold.running_since - 1, fold.turn - 1, digest)

    async def preview(self, capture: Capture) -> Content:
        """The context that a question asked now would get."""
        return await self._render(capture, self.route, Known(self._known))

    async def preset_for(self, route: Route) -> str | None:
        """The agent preset of this chat, or the one that it would be created with."""
        if self.fold.turn:
            return self.fold.facts.preset
        small = (await self.hub.models.info(route)).context_window < _SMALL_WINDOW
        return _SMALL_PRESET if small else None

    async def govern(self, *, claim: bool = False) -> None:
        """Give the Host this chat's policy, and have its notebook tools relayed to us.

        A chat of another notebook is left to that notebook, unless we `claim` it.
        """
        hub, link = self.hub, await self.hub.connection.link()
        if not hub.connection.has_plugin or (self._governed_on is link and not claim):
            return
        ours = hub.notebook_key
        record = await hub.chat_records.read(self.id)
        self._is_ours = claim or not record or bool(hub.notebook and record.notebook in ("", ours))
        if self._is_ours:
            await hub.connection.plugin(
                "govern", owner=self.owner, policy=chat_policy(hub.notebook)
            )
            if not record or record.notebook != ours:
                await hub.chat_records.write(self.id, ChatRecord(notebook=ours))
        self._governed_on = link

    async def follow_notebook(self, folder: Path) -> None:
        """The notebook has moved to `folder`, or has a new name there."""
        self._cwd = folder
        if self.exists:
            await self.govern(claim=True)
            if self.cwd != str(folder):
                await self.hub.connection.plugin(
                    "change-directory", session=self.id, cwd=str(folder)
                )

    @property
    def _needs_permission(self) -> bool:
        return not (self.fold.turn or self.fold.facts.permission_was_set)

    async def _open(self) -> None:
        async with self._locating:
            if self._locate:
                self.id, self._locate = await self._locate(), None
        self.hub.chats.setdefault(self.id, self)
        await super()._open()
        if self.exists and self.hub.binding.is_bound_to(self):
            await self.govern()

    async def _materialise(self) -> None:
        await self.open()
        async with self._creating:
            route, facts = self.route, self.fold.facts
            preset = await self.preset_for(route) if route else None
            if not self.exists or (preset == _SMALL_PRESET) != (facts.preset == _SMALL_PRESET):
                chosen = {"agentPreset": preset} if preset else {}
                await self._call("session/create", cwd=facts.first_cwd or self.cwd, **chosen)
                if not self.exists:
                    await self.mirror.sync(again=True)
            # Not only on creation: the kernel or the Host may have died straight after that.
            if self._needs_permission:
                await self._execute(f"/permission {self.permission}")
            await self.govern()
            # Left alone, the session would take the Host's default, even one that has no key.
            is_settled = route and (self.fold.facts.route or self.hub.models.is_default(route))
            if route and (self._choice or not is_settled):
                await self._use(route)


def _checked(permission: str) -> str:
    if permission not in PERMISSIONS:
        raise InputError(
            f"Unknown permission {permission!r}. Choose from: {', '.join(PERMISSIONS)}."
        )
    return permission


def _entries(folder: Path) -> list[str]:
    visible = (path for path in folder.glob("*") if not path.name.startswith("."))
    return [path.name + "/" * path.is_dir() for path in visible]
