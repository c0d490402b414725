"""A throwaway thread's history, in the form of DSH's own events.

So the same fold draws it, and keeping it as an aside is only a matter of handing it over.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable

from ...host.protocol import NOTICE_EVENT
from ...host.wire import Event, Json
from ...transcript.fold import Fold


class ThreadLog:
    def __init__(self, fold: Fold, on_event: Callable[[], None]) -> None:
        self.fold = fold
        self.events: list[Json] = []
        self.position = {"turn": 0, "step": 0}
        self._on_event = on_event
        self._last_notice: Json | None = None

    @property
    def messages(self) -> list[Json]:
        """What the model is to see."""
        data = (event["data"] for event in self.events if "surfaceOp" in event)
        return [each.get("message", each) for each in data]

    def start_turn(self, turn: int, request_id: str, inputs: list[tuple[str, list[Json]]]) -> None:
        self.position = {"turn": turn, "step": 1}
        self._append("turn/start", {"turn": turn})
        self._append("step/start", self.position)
        for kind, content in inputs:
            if content:
                source = {"kind": kind, "rpcId": request_id}
                self._append("user/message", message("user", content, source), surface=True)

    def next_step(self) -> None:
        self._append("step/end", self.position)
        self.position = {**self.position, "step": self.position["step"] + 1}
        self._append("step/start", self.position)

    def end_turn(self, reason: Json) -> None:
        self._append("step/end", self.position)
        self._append("turn/end", {"turn": self.position["turn"], "reason": reason})

    def answer(self, answer: Json, **details: object) -> None:
        data = {**self.position, "message": answer, "stream": [], **details}
        self._append("assistant/message", data, surface=True)

    def tool_result(
        self, call: Json, content: list[Json], *, is_error: bool, error: Json | None = None
    ) -> None:
        call_id = call["id"]
        called = {"callId": call_id, "name": call["name"], "arguments": call["arguments"]}
        self._append("tool/call", {**self.position, **called})
        result = message("tool", content, {"kind": "tool", "callId": call_id})
        result |= {"toolCallId": call_id, "isError": is_error}
        data = {**self.position, "message": result, **({"error": error} if error else {})}
        self._append("tool/result", data, surface=True)

    def show_retry(self, failure: Json) -> None:
        self._show({"type": "llm/retry", "data": {**self.position, "failure": failure}})

    def show_notice(self, notice: Json) -> None:
        if notice["kind"] != "no-tools" or notice != self._last_notice:
            self._show({"type": NOTICE_EVENT, "data": notice})
        self._last_notice = notice

    def as_history(self, system: str | None) -> list[Json]:
        """The events for a new aside. One that inherits nothing needs its `system` prompt first."""
        if system is None:
            return self.events
        turn_start, step_start, *rest = self.events
        prompt = message("system", [{"type": "text", "text": system}], {"kind": "system-prompt"})
        data = {**step_start["data"], "message": prompt}
        return [
            turn_start,
            step_start,
            {"type": "system/message", "data": data, "surfaceOp": "append"},
            *rest,
        ]

    def _append(self, kind: str, data: Json, *, surface: bool = False) -> None:
        event = {"type": kind, "data": data, **({"surfaceOp": "append"} if surface else {})}
        self.events.append(event)
        self._show(event)

    def _show(self, event: Json) -> None:
        self.fold.apply(Event.model_validate({**event, "seq": self.fold.cursor + 1}))
        self._on_event()


def message(role: str, content: list[Json], source: Json) -> Json:
    return {"id": str(uuid.uuid4()), "role": role, "content": content, "source": source}
