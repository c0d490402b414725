"""Large inputs through each interface, each beside a tenth of its size.

Ten times the work may take ten times as long, so a ratio down to 0.1x is in order.
"""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable, Iterator
from functools import partial

from playwright.sync_api import expect

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Gate, Text, ToolCall
from tests.browser.lab import LOAD, Lab, Server, card, chromium, send
from tests.support.kernels import Kernel

from .bench import FIRST_WORD, LAST_WORD, Bench, milliseconds, report
from .inputs import long_chat, rich_answer
from .kernel import first_token
from .panels import Ours
from .stopwatch import until_text

Timings = Iterator[tuple[str, float]]


def run(bench: Bench) -> None:
    _compare(bench, "a 10,000-message chat", 10_000, partial(_long_chat, bench))
    _compare(bench, "a 1 MB answer", 1000, partial(_long_answer, bench))
    _compare(bench, "a 10 MB tool result", 10_000, partial(_tool_result, bench))
    _compare(bench, "500 sessions", 500, partial(_sessions, bench))
    _compare(bench, "20 kernels", 20, partial(_kernels, bench))
    with chromium() as browser, contextlib.closing(Server(bench.folder)) as server:
        panel = Ours(bench, browser, server)
        _compare(bench, "a 10,000-message chat", 10_000, partial(_long_chat_shown, panel))
        _compare(bench, "a 1 MB answer", 1000, lambda size: _shown(panel, rich_answer(size)))
        _compare(bench, "a 5,000-line code block", 5000, lambda size: _shown(panel, _code(size)))
        _compare(bench, "50 `%btw` cells", 50, partial(_many_cards, panel))
        _compare(bench, "a 1,000-cell notebook", 1000, partial(_many_cells, panel))


def _compare(bench: Bench, subject: str, size: int, measure: Callable[[int], Timings]) -> None:
    # A new Host, which is not holding the sessions of the subjects before.
    bench.home.stop_host()
    size = bench.size(size)
    small = {} if bench.quick else dict(measure(max(1, size // 10)))
    for name, value in measure(size):
        name, _, unit = name.partition(" in ")
        beside = [small[f"{name} in {unit}" if unit else name]] if small else []
        report(f"{subject}: {name}", [value], beside, against="a tenth:", unit=unit or "ms")
    bench.model.reset()


def _long_chat(bench: Bench, messages: int) -> Timings:
    chat = long_chat(bench.folder, max(2, messages // 2)).id
    with contextlib.closing(Kernel(bench.folder, f"{chat}.ipynb")) as kernel:
        kernel.run(f"{LOAD}\nimport dsh_aside_jupyter as dsh\n%dsh --resume {chat}")
        for name, cell in {
            "first `%btw`": "%btw why?",
            "`%dsh <prompt>`": "%dsh and now?",
            "API, a new aside": "dsh.current_session().aside().ask('why?').result()",
            "API, `export()`": "_ = dsh.current_session().export()",
        }.items():
            yield name, milliseconds(partial(kernel.run, cell))


def _long_answer(bench: Bench, kilobytes: int) -> Timings:
    with contextlib.closing(Kernel(bench.folder, None)) as kernel:
        kernel.run(f"{LOAD}\nimport dsh_aside_jupyter as dsh\n%dsh hello")
        for name, cell in {
            "`%btw`": "%btw why?",
            "API, iterated": "_ = list(dsh.current_session().ask('why?'))",
        }.items():
            bench.model.reply(rich_answer(kilobytes))
            yield name, milliseconds(partial(kernel.run, cell))


def _tool_result(bench: Bench, kilobytes: int) -> Timings:
    session = dsh.connect().create_session(bench.folder, permission="danger-full-access")
    (bench.folder / "large.txt").write_text(f"{'x' * 99}\n" * kilobytes * 10)
    bench.model.reply(ToolCall("bash", {"command": "cat large.txt", "description": "Show it"}))
    yield "API, a main turn", milliseconds(lambda: session.ask("Show it").result())
    bench.model.reply(ToolCall("read", {"file_path": "large.txt"}))
    yield "API, `btw` with tools", milliseconds(lambda: session.btw("Read it", tools=True).result())


def _sessions(bench: Bench, count: int) -> Timings:
    client = dsh.connect()
    for _ in range(count - len(client.sessions())):
        client.create_session(bench.folder)
    bench.home.stop_host()
    client.models()
    yield "API, list with titles", milliseconds(lambda: [each.title for each in client.sessions()])
    yield (
        "API, a new chat's first turn",
        milliseconds(lambda: client.create_session(bench.folder).ask("Hi").result()),
    )


def _kernels(bench: Bench, count: int) -> Timings:
    with contextlib.ExitStack() as stack:
        kernels = [
            stack.enter_context(contextlib.closing(Kernel(bench.folder, None, batch=False)))
            for _ in range(count)
        ]
        for kernel in kernels:
            kernel.run(f"{LOAD}\n%dsh --wait hello")
        kernels[0].drain()
        yield "first `%btw` token", milliseconds(partial(first_token, kernels[0], "%btw why?"))
        running = [(kernel, kernel.start("%dsh --wait all at once")) for kernel in kernels]
        yield (
            "a turn from all at once",
            milliseconds(lambda: [k.finish(cell) for k, cell in running]),
        )


def _long_chat_shown(panel: Ours, messages: int) -> Timings:
    yield "sidebar, open", panel.open(messages).in_dom
    yield "sidebar, Enter → first token", panel.first_token()
    panel.close()


def _code(lines: int) -> str:
    body = "\n".join(
        f'    total += weigh(row["v{n}"], {n})  # step' if n % 20 else f"\ndef part_{n}(row):"
        for n in range(lines)
    )
    return f"```python\n{body}\n```\n\n{LAST_WORD}"


def _shown(panel: Ours, answer: str) -> Timings:
    panel.open(4)
    yield "sidebar, until complete", panel.ask(LAST_WORD, answer).in_dom
    panel.close()
    panel.open(4)
    # The cost of a token late in the answer: all but the end arrives first, and is not timed.
    page, gate = panel.lab.page, Gate()
    head, tail = answer[:-3000], answer[-3000:]
    panel.bench.model.reply(
        Text(f"{head}{FIRST_WORD}2", chunk=20_000), gate, Text(tail, delay=0.02)
    )
    until_text(page, f"{FIRST_WORD}2", partial(send, panel.lab.sidebar, "Go"))
    page.wait_for_timeout(500)
    yield (
        "sidebar, frame rate near its end in a second",
        until_text(page, LAST_WORD, gate.open).frames_a_second,
    )
    panel.close()


def _many_cards(panel: Ours, count: int) -> Timings:
    cells = [LOAD, *(f"%btw question {n}" for n in range(count))]
    lab = Lab(panel.browser, panel.server, panel.server.write(cells))
    expect(card(lab.run(0, 1))).to_contain_text(FIRST_WORD)
    panel.bench.model.reply(LAST_WORD, when=f"question {count - 1}")
    yield (
        "run all",
        until_text(lab.page, LAST_WORD, partial(lab.command, "notebook:run-all-cells")).in_dom,
    )
    lab.close()


def _many_cells(panel: Ours, count: int) -> Timings:
    panel.show(panel.prepare(4, [f"value_{n} = {n}\n" * 5 for n in range(count)]), "Answer 2:")
    yield "sidebar, Enter → first token", panel.first_token()
    lab, word = panel.lab, uuid.uuid4().hex[:8]
    panel.bench.model.reply(ToolCall("notebook_list_cells"))
    panel.bench.model.reply(word)
    yield (
        "sidebar, a turn that lists the cells",
        until_text(lab.page, word, partial(send, lab.sidebar, "List"), "keydown").in_dom,
    )
    panel.close()
