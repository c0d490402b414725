"""Serving the notebook tools, whose calls the Host relays to us."""

from __future__ import annotations

import asyncio
import contextlib

from ..errors import DshError, HostUnavailable
from ..host import loop
from ..host.protocol import REFUSED
from ..host.wire import Json
from ..notebook.content import Content, Proposal
from ..notebook.tools import TOOLS, NotebookTools
from .workspace import Workspace


class _Refused(DshError):
    pass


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
        try:
            try:
                content, code = await self._run(call), None
            except DshError as error:
                content = Content(str(error))
                code = REFUSED if isinstance(error, _Refused) else "NOTEBOOK_TOOL_FAILED"
            tool = TOOLS.get(call["name"])
            owner = (
                self._workspace.as_owner(call["chat"]) if tool and not tool.is_read_only else None
            )
            plugin = self._workspace.host.plugin
            # If the link is lost, the Host has already told the model so.
            with contextlib.suppress(HostUnavailable):
                await plugin.answer_tool_call(call["id"], content.to_blocks(), code, owner)
        finally:
            del self._calls[call["id"]]

    async def _run(self, call: Json) -> Content:
        host, notebook = self._workspace.host, self._workspace.notebook

        async def approve(proposal: Proposal) -> None:
            await host.plugin.hold_tool_call(call["id"])
            asking = host.interactions.propose(
                call["session"], call["turn"], call["name"], proposal
            )
            if not (decision := await asking).allows:
                why = decision.reason and f" Their reason: {decision.reason}"
                raise _Refused(f"Refused: the user rejected this.{why}")

        if not notebook:
            raise DshError("No notebook is connected.")
        if notebook.withholding.is_on or not self._workspace.settings.context:
            raise _Refused("Refused: the user has turned off access to the notebook.")
        return await NotebookTools(notebook, approve).run(call["name"], call["arguments"])
