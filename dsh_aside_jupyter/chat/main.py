"""A main chat."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..host import loop
from ..host.protocol import PRESET, Cut, Owner
from ..host.wire import Json, Route
from ..notebook.content import Content, SentContext
from ..notebook.context import Capture
from .anchor import Anchor
from .hosted import Hosted
from .prompts import instructions
from .prompts.policies import chat_policy, migrated_policy
from .rail import Rail
from .workspace import ChatRecord, Workspace

PERMISSIONS = ("read-only", "workspace-write", "danger-full-access")
AGENT_PRESETS = (PRESET, "standard")


@dataclass(frozen=True)
class ForkPoint:
    """What a side conversation inherits, fixed at its first question."""

    session: str
    #: The last event of the parent's log to inherit, and how many turns are complete by then.
    seq: int
    turns: int
    #: A summary of the main chat's running turn, or nothing if it was idle.
    digest: str

    @property
    def cut(self) -> Cut | None:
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
        workspace: Workspace,
        session_id: str,
        cwd: Path,
        permission: str | None = None,
        agent_preset: str | None = None,
        locate: Callable[[MainChat], Coroutine[None, None, str]] | None = None,
    ) -> None:
        super().__init__(workspace, session_id, own_only=False)
        self.rail = Rail(workspace.host, lambda: self.id)
        #: The asides that are in use in this process, by id.
        self.children: dict[str, Hosted] = {}
        #: Whether it is the chat that its notebook shows.
        self.is_current = False
        self._cwd = cwd
        self._permission = permission and _checked("permission", permission, PERMISSIONS)
        self._agent_preset = agent_preset and _checked("agent preset", agent_preset, AGENT_PRESETS)
        self._locate = locate
        self._policy_sent_on: object = None
        self._is_ours = False
        self._locating: asyncio.Task[str] | None = None

    @property
    def owner(self) -> Owner | None:
        return self.workspace.as_owner(self.id) if self._is_ours else None

    @property
    def cwd(self) -> str:
        return self.fold.facts.cwd or str(self._cwd)

    @property
    def permission(self) -> str:
        logged = None if self._needs_permission else self.fold.facts.permission
        return logged or self._permission or self.workspace.settings.permission

    @property
    def agent_preset(self) -> str | None:
        """The set of tools and prompts. A chat keeps the one that its first turn had."""
        if self.fold.turn or not self.host.connection.has_plugin:
            return self.fold.facts.preset
        # A stored blank chat may have DSH's smallest preset, whose writes cannot be approved.
        logged = self.fold.facts.preset if self.fold.facts.preset in AGENT_PRESETS else None
        return self._agent_preset or logged or self.workspace.settings.agent_preset

    async def choose_agent_preset(self, preset: str) -> None:
        async with self._in_order:
            await self.open()
            if self.fold.turn:
                raise InputError("A chat keeps the tools that it began with. Start a new chat.")
            self._agent_preset = _checked("agent preset", preset, AGENT_PRESETS)
            if self.exists:
                await self._materialise()
            self.changed.emit(None)

    async def load_asides(self) -> None:
        await self.open()
        await self.rail.load(exists=self.exists)

    async def anchor_for(self, quote: str) -> Anchor:
        """Reads back through the chat only as far as it must."""
        await self.open()
        while quote and self.has_older and not Anchor.find(quote, list(self.transcript)).message_id:
            await self.load_older()
        return Anchor.find(quote, list(self.transcript))

    async def choose_permission(self, preset: str) -> None:
        _checked("permission", preset, PERMISSIONS)
        async with self._in_order:
            await self.open()
            if self.exists:
                await self._execute(f"/permission {preset}")
            self._permission = preset
        self.changed.emit(None)

    async def rename(self, title: str) -> None:
        await self.create()
        self.fold.facts.title = (await self._call("session/rename", title=title))["title"]
        self.changed.emit(None)

    async def commands(self) -> list[Json]:
        if not self.exists:
            return []
        return list(await self.host.connection.call("commands/list", agentId=self.id))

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
        found = await self.host.connection.call("fileReferences/list", agentId=self.id, query=query)
        return [each["path"] + "/" * (each["kind"] == "directory") for each in found]

    async def fork_point(self) -> ForkPoint:
        await self.host.connection.require_plugin()
        # After the messages that were sent, and the choices that were made, before this moment.
        async with self._in_order:
            await self.open()
        fold = self.fold
        if fold.running_since is None:
            return ForkPoint(self.id, fold.cursor, fold.turn, "")
        digest = instructions.digest(self.transcript.of_turn(fold.turn))
        return ForkPoint(self.id, fold.running_since - 1, fold.turn - 1, digest)

    async def preview(self, capture: Capture) -> Content:
        """The context that a question asked now would get."""
        return await self._render(capture, self.route, SentContext(self._sent_context))

    async def send_policy(self, *, claim: bool = False) -> None:
        """Give the Host this chat's policy, and have its notebook tools relayed to us.

        A chat of another notebook is left to that notebook, unless we `claim` it.
        """
        link = await self.host.connection.link()
        if not self.host.connection.has_plugin or (self._policy_sent_on is link and not claim):
            return
        ours, notebook = self.workspace.notebook_path, self.workspace.notebook
        record = await self.host.chat_records.read(self.id)
        self._is_ours = claim or not record or bool(notebook and record.notebook in ("", ours))
        if self._is_ours:
            await self.host.plugin.set_policy(
                self.workspace.as_owner(self.id), chat_policy(notebook)
            )
            if not record or record.notebook != ours:
                await self.host.chat_records.write(self.id, ChatRecord(notebook=ours))
        elif (stored := await self.host.plugin.read_policy(self.id)) and "prompts" not in stored:
            await self.host.plugin.write_policy(self.id, migrated_policy(stored))
        self._policy_sent_on = link

    async def follow_notebook(self, folder: Path) -> None:
        """The notebook has moved to `folder`, or has a new name there."""
        self._cwd = folder
        if self.exists:
            await self.send_policy(claim=True)
            if self.cwd != str(folder):
                await self.host.plugin.change_directory(self.id, str(folder))

    @property
    def _needs_permission(self) -> bool:
        return not (self.fold.turn or self.fold.facts.permission_was_set)

    @property
    def _inherited_route(self) -> Route | None:
        return self.host.models.default

    @property
    def _is_in_use(self) -> bool:
        return self.is_current or super()._is_in_use

    def _listen(self) -> None:
        if not self._is_listening:
            self.host.connection.notices.connect(self._on_notice)
        super()._listen()

    def _on_notice(self, notice: Json) -> None:
        match notice:
            case {"type": "record", "collection": ["asides", self.id]}:
                self.rail.on_notice(notice)
            case {"event": "api-session/added", "args": [{"sessionId": self.id}]}:
                # Perhaps another kernel on the same notebook has created the chat that we show.
                loop.spawn(self._follow_if_new())

    async def _follow_if_new(self) -> None:
        async with self._in_order:
            if not self.exists:
                await self.mirror.sync(again=True)

    async def _resume(self) -> None:
        await super()._resume()
        if self.rail.is_loaded:
            await self.load_asides()

    async def _open(self) -> None:
        if self._locate:
            # Callers that come together share one attempt, and one that failed is made again.
            if not self._locating or (self._locating.done() and self._locating.exception()):
                self._locating = loop.spawn(self._locate(self))
            self.id, self._locate = await asyncio.shield(self._locating), None
        await super()._open()
        if self.exists and self.is_current:
            await self.send_policy()

    async def _materialise(self) -> None:
        await self.open()
        route, preset = self.route, self.agent_preset
        if not self.exists:
            await self._call(
                "session/create", cwd=self.cwd, **({"agentPreset": preset} if preset else {})
            )
            await self.mirror.sync(again=True)
        elif preset != self.fold.facts.preset:
            await self.host.connection.call(
                "agentPresets/select", agentId=self.id, agentPreset=preset
            )
            await self._echo(lambda: self.fold.facts.preset == preset)
        # Not only on creation: the kernel or the Host may have died straight after that.
        if self._needs_permission:
            await self._execute(f"/permission {self.permission}")
        await self.send_policy()
        # Left alone, the session would take the Host's default, even one that has no key.
        is_settled = route and (self.fold.facts.route or self.host.models.is_default(route))
        if route and (self._draft_route or not is_settled):
            await self._use(route)


def _checked(what: str, choice: str, choices: tuple[str, ...]) -> str:
    if choice not in choices:
        raise InputError(f"Unknown {what} {choice!r}. Choose from: {', '.join(choices)}.")
    return choice


def _entries(folder: Path) -> list[str]:
    visible = (path for path in folder.glob("*") if not path.name.startswith("."))
    return [path.name + "/" * path.is_dir() for path in visible]
