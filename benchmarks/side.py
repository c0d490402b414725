"""The first token of a side question, beside a stock DSH fork on the same Host."""

from __future__ import annotations

import contextlib
import json
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.host.connection import Connection
from tests.support import shares_prefix

from .bench import FIRST_WORD, Bench, milliseconds, report
from .inputs import exchange

# Long enough for the Host to finish writing what the last step left it.
_SETTLE_SECONDS = 0.3


def run(bench: Bench) -> None:
    session = dsh.connect().create_session(bench.folder)
    done = 0
    for turns in (2, bench.size(200)):
        for n in range(done, turns):
            bench.model.reply(exchange(n)[1] * 5)
            session.ask(exchange(n)[0]).result()
        done = turns
        figures = _measure(bench, session)
        is_large = turns > 2
        for name, target in {
            "first `%btw` after a turn": "3x",
            "a later `%btw`": "5x",
            "first `%side` after a turn": "3x",
            "a later `%side` question": "5x",
            "a new aside": "1x",
        }.items():
            report(
                f"{name}, {turns} turns",
                figures[name],
                figures["fork"],
                against="fork",
                target=target * is_large,
            )


def _measure(bench: Bench, session: dsh.Session) -> dict[str, list[float]]:
    figures: dict[str, list[float]] = defaultdict(list)

    def main_turn() -> None:
        bench.model.reset()
        session.ask("One more.").result()

    def first_token(name: str, ask: Callable[[str], dsh.Reply]) -> None:
        time.sleep(_SETTLE_SECONDS)
        started = time.perf_counter()
        next(iter(reply := ask("Why?")))
        figures[name].append((time.perf_counter() - started) * 1000)
        reply.result()
        assert shares_prefix(bench.model.requests[-1], bench.model.requests[0])

    def aside() -> None:
        first_token("a new aside", session.aside(FIRST_WORD).ask)

    def fork() -> None:
        time.sleep(_SETTLE_SECONDS)
        forking = _stock_fork(session._conversation.host.connection, session.id)
        figures["fork"].append(milliseconds(partial(loop.run, forking)))

    for run in bench.runs(16):
        main_turn()
        first_token("first `%btw` after a turn", session.btw)
        first_token("a later `%btw`", session.btw)
        main_turn()
        with session.side() as side:
            first_token("first `%side` after a turn", side.ask)
            first_token("a later `%side` question", side.ask)
        # In turns, since whichever goes second finds the Host's code and caches warm.
        for measure in (aside, fork)[:: 1 if run % 2 else -1]:
            measure()
    return figures


async def _stock_fork(connection: Connection, parent: str) -> None:
    """Fork, set read-only, follow, prompt: a side question with DSH's own calls alone."""
    child = (await connection.call("session/fork", request={"sessionId": parent}))["sessionId"]
    await connection.call(
        "commands/execute", agentId=child, line="/permission read-only", submittedAttachments=[]
    )
    follow = {
        "address": {"kind": "session", "sessionId": child},
        "assistantStream": True,
        "maxMessages": 1,
    }
    items = (await connection.link()).stream("session/follow", {"request": follow})
    async with contextlib.aclosing(items):
        await anext(items)
        prompt = {"requestId": uuid.uuid4().hex, "sessionId": child, "mode": "queue"}
        await connection.call(
            "session/prompt", request={**prompt, "content": [{"type": "text", "text": "Why?"}]}
        )
        async for item in items:
            if item["type"] == "assistant-stream" and FIRST_WORD in json.dumps(item):
                return
