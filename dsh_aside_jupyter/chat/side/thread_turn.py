"""One turn of a throwaway thread: a short, bounded loop of model calls and tool calls."""

from __future__ import annotations

import asyncio
import contextlib
import json

from ...errors import DshError, HostUnavailable
from ...host.plugin import Plugin
from ...host.protocol import CONTEXT_SOURCE, Thread
from ...host.wire import Failure, Json
from ...transcript.messages import parts_of, text_of
from ..prompts import instructions
from .thread_log import ThreadLog, message

MAX_TOOL_ROUNDS = 8
# DSH retries only inside its own agent loop. Someone is waiting, so we give up sooner than it.
_RETRY_DELAYS = (0.5, 1, 2)
_LONGEST_DELAY = 65
_TRANSIENT = {"EMPTY_RESPONSE", "RATE_LIMIT", "SERVER", "STREAM_CLOSED", "TIMEOUT", "TRANSPORT"}
_WANTS_TOOLS = Failure(
    code="HOST",
    message="The model kept calling tools, and none ran. Ask in %side, which can read and search.",
)


class _CallFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class ThreadTurn:
    def __init__(self, plugin: Plugin, log: ThreadLog, thread: Thread) -> None:
        self._plugin = plugin
        self._log = log
        self._thread = thread
        self._unanswered: list[Json] = []

    async def run(self) -> None:
        """Always ends the turn in the log, and leaves no tool call without a result."""
        try:
            reason: Json = {"kind": await self._converse()}
        except asyncio.CancelledError:
            self._keep_partial_text()
            reason = {"kind": "aborted", "reason": {"kind": "user"}}
        except _CallFailed as failed:
            reason = {"kind": "error", "error": failed.failure.to_wire()}
        except DshError as error:
            reason = {"kind": "error", "error": {"code": "HOST", "message": str(error)}}
        for call in self._unanswered:
            self._log.tool_result(call, [_text("Error: the call did not finish.")], is_error=True)
        self._log.end_turn(reason)

    async def _converse(self) -> str:
        rounds = MAX_TOOL_ROUNDS if self._thread["side"]["allow"] else 0
        while True:
            answer = await self._generate(declare=True)
            calls = _calls(answer)
            if (calls and not rounds) or _has_markup(answer):
                # Without declarations the prefix is not shared, so this is never the first try.
                answer, calls = await self._generate(declare=False), []
                if _calls(answer) or _has_markup(answer):
                    self._log.fold.start_answer(**self._log.position)
                    raise _CallFailed(_WANTS_TOOLS)
            usage = {"usage": answer["usage"]} if "usage" in answer else {}
            self._log.answer(answer["message"], **usage)
            if not calls:
                return "max-tokens" if answer["finish"] == "max-tokens" else "completed"
            await self._run_tools(calls)
            self._log.next_step()
            rounds -= 1

    async def _generate(self, *, declare: bool) -> Json:
        for delay in _RETRY_DELAYS:
            try:
                return await self._attempt(declare)
            except _CallFailed as failed:
                if failed.failure.code not in _TRANSIENT:
                    raise
                self._log.show_retry(failed.failure.to_wire())
                asked = (failed.failure.provider_retry_after_ms or 0) / 1000
                await asyncio.sleep(min(max(delay, asked), _LONGEST_DELAY))
        return await self._attempt(declare)

    async def _attempt(self, declare: bool) -> Json:
        fold, messages = self._log.fold, self._log.messages
        if not declare:
            note = [_text(instructions.NO_TOOLS_NOW)]
            # Before the question, if that is last, since a small model answers what comes last.
            place = len(messages) - (messages[-1]["role"] == "user")
            messages.insert(place, message("user", note, {"kind": CONTEXT_SOURCE}))
        fold.start_answer(**self._log.position)
        result: Json = {}
        try:
            chunks = await self._plugin.generate(self._thread, messages, declare=declare)
            async with contextlib.aclosing(chunks):
                async for chunk in chunks:
                    match chunk:
                        case {"type": "finish", "reason": {"failure": failure}}:
                            raise _CallFailed(Failure.model_validate(failure))
                        case {"type": "finish", "reason": {"kind": kind}}:
                            result["finish"] = kind
                        case {"type": "notice", "notice": notice}:
                            if notice["kind"] != "no-tools" or self._thread["side"]["allow"]:
                                self._log.show_notice(notice)
                        case {"type": "message"}:
                            result |= chunk
                        case _:
                            fold.stream(chunk)
        except HostUnavailable as error:
            raise _CallFailed(Failure(code="TRANSPORT", message=str(error))) from None
        return result

    async def _run_tools(self, calls: list[Json]) -> None:
        self._unanswered = list(calls)
        for call in calls:
            try:
                arguments = json.loads(call["arguments"] or "{}")
            except ValueError:
                # As DSH does. The tool then tells the model what is wrong with them.
                arguments = call["arguments"]
            result = await self._plugin.run_tool(
                self._thread,
                {"callId": call["id"], "name": call["name"], "arguments": arguments},
            )
            note = [_text(instructions.SPILL_REMOVED)] if result["spilled"] else []
            self._log.tool_result(
                call, result["content"] + note, is_error=result["isError"], error=result["error"]
            )
            self._unanswered.remove(call)

    def _keep_partial_text(self) -> None:
        if (live := self._log.fold.live) and live.text:
            route = self._thread["route"]
            source = {"kind": "model", "provider": route["provider"], "model": route["model"]}
            self._log.answer(message("assistant", [_text(live.text)], source), interrupted=True)


def _calls(answer: Json) -> list[Json]:
    return [block for block in answer["message"]["content"] if block["type"] == "tool-call"]


def _has_markup(answer: Json) -> bool:
    return not _calls(answer) and instructions.has_tool_markup(
        text_of(parts_of(answer["message"]["content"]))
    )


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
