"""The magics in fresh kernels, beside Jupyter AI's, and what the notebook context costs."""

from __future__ import annotations

import contextlib
import json
import time
from collections import defaultdict

from dsh_aside_jupyter.notebook.outputs import OUR_OUTPUT
from tests.browser.lab import LOAD
from tests.support.kernels import Kernel

from .bench import FIRST_WORD, Bench, megabytes, milliseconds, report

GREET = '__import__("dsh_aside_jupyter.ipython.greeting", fromlist=["_"]).greet();'
PEER_ASK = "%%ai openai/gpt-4\nwhy?"

CROWDED = """
import numpy as np, pandas as pd, time
from dsh_aside_jupyter.ipython import runtime
from dsh_aside_jupyter.notebook.context import Capture
from dsh_aside_jupyter.notebook.content import SentContext
from dsh_aside_jupyter.host import loop
big = pd.DataFrame({{"a": np.arange({rows}), "b": np.zeros({rows})}})
kinds = [int, str, lambda n: [n] * 100, np.ones, lambda n: pd.DataFrame({{"x": [n], "y": "z"}})]
globals().update({{f"v{{n}}": kinds[n % 5](n) for n in range({variables})}})
def gather():
    started = time.perf_counter()
    loop.run(Capture(runtime.notebook(), "why is big slow?", 24_000).render(24_000, SentContext()))
    return (time.perf_counter() - started) * 1000
"""
TIME_CELLS = """
import time
def hooks():
    info = type("Info", (), dict(raw_cell="x = 1\\n" * 40, store_history=True))
    recorder = runtime.notebook().inspector.history
    recorder._finish()
    started = time.perf_counter()
    recorder._before_cell(info), recorder._after_cell(None)
    return (time.perf_counter() - started) * 1000
"""


def run(bench: Bench) -> None:
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    for _ in bench.runs(7):
        bench.home.stop_host()
        for state in ("cold", "warm", "widget"):
            _our_first_answer(bench, state, ours)
        if bench.peer:
            _their_first_answer(bench, theirs)

    def row(name: str, key: str, their_key: str, target: str = "", unit: str = "ms") -> None:
        report(name, ours[key], theirs[their_key], against="Jupyter AI", target=target, unit=unit)

    row("`%load_ext`", "load", "load", "20x")
    row("fresh kernel → first `%btw` token, Host up", "warm", "first", "5x")
    row("the same, as a widget, with no extension", "widget", "first", "5x")
    row("the same, Host not yet started", "cold", "first", "1.5x")
    row("memory added to a kernel", "memory", "memory", "5x", "MiB")
    row("memory of the shared Host", "host", "", unit="MiB")
    row("warm round trip, `%btw --wait` and `%%ai`", "again", "again")
    row("the extension's greeting of a kernel", "greeting", "", "20 ms")
    _context(bench)


def first_token(kernel: Kernel, cell: str) -> None:
    """Run the cell as our extension would see it, until the answer's first word has come."""
    kernel.start(cell)
    while FIRST_WORD not in json.dumps(content := kernel.next_message()["content"]):
        if reference := content.get("data", {}).get(OUR_OUTPUT):
            kernel.control(
                {"to": reference["surface"], "action": {"type": "sync"}, "page": "bench"}
            )


def _our_first_answer(bench: Bench, state: str, figures: dict[str, list[float]]) -> None:
    with contextlib.closing(Kernel(bench.folder, batch=False)) as kernel:
        nothing = min(milliseconds(lambda: kernel.run("pass")) for _ in range(3))
        before = megabytes(kernel.pid)
        greeting = 0 if state == "widget" else milliseconds(lambda: kernel.run(GREET))
        load = milliseconds(lambda: kernel.run(LOAD))
        figures[state].append(
            greeting + load + milliseconds(lambda: first_token(kernel, "%btw why?"))
        )
        if state == "widget":
            figures["load"].append(load)
        if state == "warm":
            figures["greeting"].append(greeting - nothing)
            figures["memory"].append(megabytes(kernel.pid) - before)
            figures["host"].append(bench.host_megabytes())
            figures["again"] += [
                milliseconds(lambda: kernel.run("%btw --wait why?")) for _ in range(5)
            ]


def _their_first_answer(bench: Bench, figures: dict[str, list[float]]) -> None:
    kernel = Kernel(bench.folder, batch=False, python=bench.peer, **bench.peer_environment)
    with contextlib.closing(kernel):
        kernel.run("pass")
        before = megabytes(kernel.pid)
        load = milliseconds(lambda: kernel.run("%load_ext jupyter_ai_magic_commands"))
        started = time.perf_counter()
        assert FIRST_WORD in kernel.run(PEER_ASK).markdown
        figures["first"].append(load + (time.perf_counter() - started) * 1000)
        figures["load"].append(load)
        figures["memory"].append(megabytes(kernel.pid) - before)
        figures["again"] += [milliseconds(lambda: kernel.run(PEER_ASK)) for _ in range(5)]


def _context(bench: Bench) -> None:
    with contextlib.closing(Kernel(bench.folder)) as kernel:
        kernel.run(LOAD)
        kernel.run(CROWDED.format(rows=bench.size(10_000_000), variables=bench.size(1000)))
        for n in range(20):
            kernel.run(f"print(big.head({n * 5}))  # {'a comment ' * 50}")
        kernel.run(TIME_CELLS)
        gathered = kernel.value("[gather() for _ in range(21)][1:]")
        report("gathering context: 1,000 variables, 10 million rows", gathered, target="20 ms")
        kernel.run("costs = [hooks() for _ in range(200)]")
        report("added to each cell", kernel.value("costs"), target="1 ms")
