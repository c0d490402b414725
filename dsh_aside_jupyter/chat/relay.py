"""Serving the notebook tools, whose calls the Host relays to us."""

from __future__ import annotations

import asyncio
import contextlib

from ..errors import DshError
from ..host import loop
from ..host.wire import Json
from ..notebook.content import Content, Proposal
from ..notebook.tools import NotebookTools
from .workspace import Workspace


class ToolRelay:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._calls: dict[str, asyncio.Task[None]] = {}
        workspace.host.connection.notices.connect(self._on_notice)
        workspace.host.connection.opened.connect(lambda _: self._abandon_calls())

    def _on_notice(self, notice: Json) -> None:
        match notice:
            case {"type": "tool", "id": call_id, "notebook": self._workspace.id}:
                self._calls[call_id] = loop.spawn(self._serve(notice))
            case {"type": "abort", "id": call_id} if call_id in self._calls:
                self._calls[call_id].cancel()

    def _abandon_calls(self) -> None:
        """The Host gave up on them when our earlier link was lost."""
        for call in self._calls.values():
            call.cancel()

    async def _serve(self, call: Json) -> None:
        answer = self._workspace.host.plugin.answer_tool_call
        try:
            await answer(call["id"], (await self._run(call)).to_blocks(), is_error=False)
        except DshError as error:
            # If the link is lost, the Host has already told the model so.
            with contextlib.suppress(DshError):
                await answer(call["id"], Content(str(error)).to_blocks(), is_error=True)
        finally:
            del self._calls[call["id"]]

    async def _run(self, call: Json) -> Content:
        host, notebook = self._workspace.host, self._workspace.notebook

        async def approve(proposal: Proposal) -> bool:
            await host.plugin.hold_tool_call(call["id"])
            return await host.interactions.propose(call["session"], call["name"], proposal)

        if not notebook:
            raise DshError("No notebook is connected.")
        if not self._workspace.settings.context:
            raise DshError("Refused: the user has turned off access to the notebook.")
        return await NotebookTools(notebook, approve).run(call["name"], call["arguments"])
