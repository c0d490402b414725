"""Large inputs through the magics and the Python API."""

from __future__ import annotations

import contextlib
import statistics
from functools import partial

import dsh_aside_jupyter as dsh
from tests.browser.lab import LOAD
from tests.support.kernels import Kernel

from .bench import Bench, megabytes, milliseconds
from .growth import Figure, Figures, compare
from .inputs import fill_with_sessions, large_search, long_chat, rich_answer
from .kernel import first_token

_START = f"{LOAD}\nimport dsh_aside_jupyter as dsh\n"


def run(bench: Bench) -> None:
    compare(bench, "a 10,000-message chat", 10_000, partial(_long_chat, bench))
    compare(bench, "a 1 MB answer", 1000, partial(_long_answer, bench))
    compare(bench, "a 10 MB tool result", 10_000, partial(_tool_result, bench))
    compare(bench, "a 1,000-cell notebook", 1000, partial(_many_cells, bench))
    compare(bench, "20 kernels", 20, partial(_kernels, bench))
    compare(bench, "500 sessions", 500, partial(_sessions, bench))


def _timed(kernel: Kernel, cells: dict[str, str]) -> Figures:
    """Each cell's time, and then the memory that they have added."""
    before = megabytes(kernel.pid)
    for name, cell in cells.items():
        yield Figure(name, milliseconds(partial(kernel.run, cell)))
    yield Figure("memory added to the kernel", megabytes(kernel.pid) - before, "MiB")


def _long_chat(bench: Bench, messages: int) -> Figures:
    chat = long_chat(bench.folder, max(2, messages // 2)).id
    with contextlib.closing(Kernel(bench.folder, f"{chat}.ipynb")) as kernel:
        kernel.run(f"{_START}%dsh --resume {chat}")
        cells = {
            "first `%btw`": "%btw why?",
            "`%dsh <prompt>`": "%dsh and now?",
            "API, a new aside": "dsh.current_session().aside().ask('why?').result()",
            "API, `export()`": "_ = dsh.current_session().export()",
        }
        yield from _timed(kernel, cells)


def _long_answer(bench: Bench, kilobytes: int) -> Figures:
    with contextlib.closing(Kernel(bench.folder, None)) as kernel:
        kernel.run(f"{_START}%dsh hello")
        cells = {"`%btw`": "%btw why?", "API, iterated": "_ = list(dsh.current_session().ask('?'))"}
        for _ in cells:
            bench.model.reply(rich_answer(kilobytes))
        yield from _timed(kernel, cells)


def _tool_result(bench: Bench, kilobytes: int) -> Figures:
    with contextlib.closing(Kernel(bench.folder, None)) as kernel:
        kernel.run(f"{_START}%dsh hello")
        cells = {
            "`%dsh <prompt>`": "%dsh search it",
            "`%btw --tools`": "%btw --tools search it",
            "API, an aside": "dsh.current_session().aside().ask('search it').result()",
        }
        for _ in cells:
            bench.model.reply(large_search(bench.folder, kilobytes))
            bench.model.reply("Found.")
        yield from _timed(kernel, cells)


def _many_cells(bench: Bench, count: int) -> Figures:
    with contextlib.closing(Kernel(bench.folder, None)) as kernel:
        kernel.run(f"{_START}%dsh hello")
        for n in range(count):
            kernel.run(f"value_{n} = {n}\nprint('a line of output ' * 50)")
        yield from _timed(kernel, {"`%btw`": "%btw why?", "`%dsh <prompt>`": "%dsh and now?"})


def _kernels(bench: Bench, count: int) -> Figures:
    with contextlib.ExitStack() as stack:
        kernels = [
            stack.enter_context(contextlib.closing(Kernel(bench.folder, None, batch=False)))
            for _ in range(count)
        ]
        for kernel in kernels:
            kernel.run(f"{LOAD}\n%dsh --wait hello")
        kernels[0].drain()
        yield Figure("first `%btw` token", milliseconds(partial(first_token, kernels[0], "%btw ?")))

        def all_at_once() -> None:
            for kernel, cell in [(each, each.start("%dsh --wait again")) for each in kernels]:
                kernel.finish(cell)

        rounds = [milliseconds(all_at_once) for _ in bench.runs(5)]
        yield Figure("a turn from all at once", statistics.median(rounds))
        yield Figure("memory of the Host", bench.host_megabytes(), "MiB")


def _sessions(bench: Bench, count: int) -> Figures:
    fill_with_sessions(bench.folder, count)
    bench.home.stop_host()
    client = dsh.connect()
    client.models()
    yield Figure("API, list", milliseconds(lambda: [each.title for each in client.sessions()]))
    with contextlib.closing(Kernel(bench.folder, None)) as kernel:
        kernel.run(f"{_START}%btw hello")
        yield Figure("`%dsh --resume`", milliseconds(lambda: kernel.run("%dsh --resume 'Chat 1'")))
        yield Figure("`%dsh --new <prompt>`", milliseconds(lambda: kernel.run("%dsh --new Hi")))
