"""The one fold of DSH's events into messages, for every kind of conversation."""

from __future__ import annotations

from typing import Literal

from ..host.loop import Signal, log
from ..host.protocol import CONTEXT_SOURCE, NOTICE_EVENT, REFUSED
from ..host.wire import Ending, Event, Failure, Json, LoggedMessage, TokenUsage
from .facts import Facts
from .failures import explain, explain_ending
from .gists import gist_of
from .inbox import Inbox
from .messages import (
    MODEL_NOTICES,
    ImagePart,
    Message,
    Notice,
    Part,
    TextPart,
    ToolPart,
    Usage,
    parts_of,
    plain,
    text_of,
)
from .transcript import Transcript


def user_message(logged: LoggedMessage) -> Message:
    # The id of the request, where there is one, since we know that before the Host answers.
    return Message(logged.source.rpc_id or logged.id, "user", parts_of(logged.content))


class Fold:
    """With `own_only`, what a fork inherited is left out."""

    def __init__(self, *, own_only: bool = False) -> None:
        self.transcript = Transcript()
        self.facts = Facts()
        self.inbox = Inbox()
        self.endings: dict[int, Ending] = {}
        self.cursor = -1
        self.turn = 0
        #: The seq of the running turn's first event.
        self.running_since: int | None = None
        #: The answer that is being written.
        self.live: Message | None = None
        self.reached_own_start = False
        #: The id of a message that was taken out of the queue before it ran.
        self.withdrawn = Signal[str]()
        self._own_only = own_only
        self._contexts: dict[str, list[Part]] = {}
        self._commands: dict[str, str] = {}
        self._live_parts: dict[int, int] = {}

    @property
    def runs_command(self) -> bool:
        return bool(self._commands)

    def apply(self, event: Event) -> None:
        if event.seq <= self.cursor:
            return
        self.cursor = event.seq
        # A replacement rewrites what the model sees of the past, not what was said.
        if isinstance(event.surface_op, dict):
            return
        try:
            self._apply(event)
            self.facts.apply(event)
        except (LookupError, TypeError, ValueError, AttributeError):
            log.debug("Passed over a %s event of a shape that we do not know.", event.type)

    def take_over(self, earlier: Fold) -> None:
        """Replace an earlier fold of the same log, keeping its listeners."""
        messages = list(self.transcript)
        self.transcript, self.withdrawn = earlier.transcript, earlier.withdrawn
        self.transcript.replace(messages)

    def start_answer(self, turn: int, step: int) -> None:
        self.live = Message(_answer_id(turn, step), "assistant", turn=turn, state="streaming")
        self._live_parts = {}
        self.transcript.drop(self.live.id)

    def stream(self, chunk: Json) -> None:
        """Apply a chunk of the answer that is being written, or a logged run of chunks."""
        match chunk:
            case {"type": "text-delta", "index": index, "text": text}:
                self._grow("text", index, text)
            case {"type": "reasoning-delta", "index": index, "text": text}:
                self._grow("reasoning", index, text)
            case {"type": "text-chunks", "index": index, "texts": texts}:
                self._grow("text", index, "".join(texts))
            case {"type": "reasoning-chunks", "index": index, "texts": texts}:
                self._grow("reasoning", index, "".join(texts))
            case {
                "type": "block-end",
                "index": index,
                "block": {"type": "text" | "reasoning" as kind},
            }:
                self._settle_kind(index, kind)
            case {"type": "tool-call-delta" | "tool-call-chunks", "index": index, "name": name}:
                if index not in self._live_parts:
                    self._add_live_part(index, ToolPart(chunk["id"], name))

    def _apply(self, event: Event) -> None:
        data = event.data
        match event.type:
            case "turn/start":
                self.turn, self.running_since = data["turn"], event.seq
            case "turn/end":
                self.turn = data["turn"]
                self._end_turn(Ending.model_validate(data["reason"]))
            case "agent/inbox/spliced":
                self._splice_inbox(data)
            case "user/message":
                self._add_input(LoggedMessage.model_validate(data))
            case "assistant/message":
                self._settle_answer(data)
            case "assistant/attempt":
                self._fail_answer(data)
            case "tool/result":
                self._settle_tool(data)
            case "llm/retry":
                self.live = None
                self.transcript.drop(_answer_id(data["turn"], data["step"]))
                failure = explain(Failure.model_validate(data["failure"]))
                self._notify(f"retry-{data['turn']}-{data['step']}", "retry", failure)
            case "compaction/summary":
                self._notify(f"event-{event.seq}", "compaction", text_of(parts_of(data["summary"])))
            case "command/run":
                self._commands[data["commandId"]] = f"/{data['name']}{data.get('args', '')}"
            case "command/done":
                line = self._commands.pop(data["commandId"])
                # The picker shows the preset, and every chat begins by setting it.
                if not (line.startswith("/permission ") and data["kind"] == "success"):
                    self._notify(data["commandId"], "command", f"{line}\n{data.get('text', '')}")
            case kind if kind == NOTICE_EVENT and data["kind"] == "subagent-refused":
                gist = gist_of(ToolPart("", data["tool"], data["arguments"]))
                text = f"A subagent called {data['tool']} ({gist}). {data['reason']}"
                self._notify(f"event-{event.seq}", "subagent-refused", text)
            case kind if kind == NOTICE_EVENT:
                text = MODEL_NOTICES[data["kind"]].format(model=data["model"])
                self._notify(f"{data['kind']}-{self.turn}", data["kind"], text)
            case "session/end-seed" if self._own_only and data.get("inherited"):
                self.reached_own_start = True
                self.facts.usage = Usage()
                self.transcript.replace([])

    def _splice_inbox(self, data: Json) -> None:
        for logged in self.inbox.splice(data):
            if data.get("outcome") == "canceled":
                self.withdrawn.emit(user_message(logged).id)
            else:
                # Shown from now on, since a turn can end before DSH logs what it took up.
                self._add_input(logged)

    def _add_input(self, logged: LoggedMessage) -> None:
        if logged.source.kind == CONTEXT_SOURCE:
            self._contexts[logged.source.rpc_id or ""] = parts_of(logged.content)
        elif logged.source.kind == "user":
            message = user_message(logged)
            message.turn, message.context = self.turn, self._contexts.pop(message.id, [])
            self.transcript.put(message)

    def _grow(self, kind: Literal["text", "reasoning"], index: int, text: str) -> None:
        if self.live and index in self._live_parts:
            self.transcript.grow(self.live, self._live_parts[index], text)
        else:
            self._add_live_part(index, TextPart(kind, [text]))

    def _settle_kind(self, index: int, kind: Literal["text", "reasoning"]) -> None:
        """Text turns out to have been reasoning when a closing `</think>` comes with no opening."""
        if self.live and index in self._live_parts:
            part = self.live.parts[self._live_parts[index]]
            if isinstance(part, TextPart) and part.kind != kind:
                part.kind = kind
                self.transcript.put(self.live)

    def _add_live_part(self, index: int, part: Part) -> None:
        if self.live:
            self._live_parts[index] = len(self.live.parts)
            self.live.parts.append(part)
            self.transcript.put(self.live)

    def _settle_answer(self, data: Json) -> None:
        logged = LoggedMessage.model_validate(data["message"])
        message_id = _answer_id(data["turn"], data["step"])
        if not self.live:
            self.transcript.drop(message_id)
        message = self.live or Message(message_id, "assistant", turn=data["turn"])
        self.live = None
        message.parts, message.model = parts_of(logged.content), logged.source.model
        message.state = "stopped" if data.get("interrupted") else "done"
        if "usage" in data:
            message.usage = Usage.of(TokenUsage.model_validate(data["usage"]))
        self.transcript.put(message)

    def _fail_answer(self, data: Json) -> None:
        if not self.live:
            self.start_answer(data["turn"], data["step"])
            for run in data["stream"]:
                self.stream(run)
        self._abandon_answer()

    def _abandon_answer(self) -> None:
        """Keep the words of an answer that broke off, but not tool calls that will never run."""
        message, self.live = self.live, None
        if message:
            message.parts = [part for part in message.parts if isinstance(part, TextPart)]
            message.state = "failed"
            if message.parts:
                self.transcript.put(message)
            else:
                self.transcript.drop(message.id)

    def _settle_tool(self, data: Json) -> None:
        result, meta = LoggedMessage.model_validate(data["message"]), data.get("meta")
        for message in reversed(self.transcript.of_turn(self.turn)):
            for part in message.parts:
                if isinstance(part, ToolPart) and part.call_id == result.tool_call_id:
                    content = parts_of(result.content)
                    part.result = text_of(content)
                    part.images = [p.image for p in content if isinstance(p, ImagePart)]
                    part.hunks = meta.get("diffs", []) if isinstance(meta, dict) else []
                    refused = data.get("error", {}).get("code") == REFUSED
                    part.state = ("refused" if refused else "failed") if result.is_error else "done"
                    self.transcript.put(message)
                    return

    def _end_turn(self, ending: Ending) -> None:
        self._abandon_answer()
        self.running_since = None
        self.endings[self.turn] = ending
        if problem := explain_ending(ending):
            self._notify(f"end-{self.turn}", "error", problem)
        elif ending.kind == "aborted":
            self._notify(f"end-{self.turn}", "stopped", "")
        elif ending.kind == "max-tokens":
            self._notify(f"end-{self.turn}", "truncated", "")

    def _notify(self, message_id: str, notice: Notice, text: str) -> None:
        self.transcript.put(Message(message_id, "notice", plain(text), self.turn, notice=notice))


def _answer_id(turn: int, step: int) -> str:
    # Not DSH's own id, which an answer gets only when it is complete. Anchors store this one.
    return f"answer-{turn}-{step}"
