"""What a user waits for in the browser, beside Jupyter AI's panel."""

from __future__ import annotations

import contextlib
from collections import defaultdict

from dsh_aside_jupyter.testing import Text
from tests.browser.lab import Server, chromium

from .bench import LAST_WORD, Bench, report
from .inputs import rich_answer
from .panels import Panel, Sidebar, Theirs, new_word

Figures = dict[str, list[float]]


def run(bench: Bench) -> None:
    with chromium() as browser:
        theirs: Figures = defaultdict(list)
        if bench.peer:
            with contextlib.closing(Theirs.serve(bench)) as server:
                theirs = _side_by_side(Theirs(bench, browser, server))
        with contextlib.closing(Server(bench.folder)) as server:
            panel = Sidebar(bench, browser, server)
            ours = _side_by_side(panel)
            for name, (target, unit) in _ROWS.items():
                report(
                    name, ours[name], theirs[name], against="Jupyter AI", target=target, unit=unit
                )


_ROWS = {
    "Enter → first token": ("2x", "ms"),
    "the same, in a 1,000-message chat": ("4x", "ms"),
    "20 kB paced over 10 s: frame rate": ("58", "a second"),
    "the same: tasks over 50 ms": ("none", ""),
    "20 kB with no delay, until complete": ("10x", "ms"),
    "open a 1,000-message chat, first use in the kernel": ("10x", "ms"),
    "the same, again after a reload of the page": ("10x", "ms"),
}


def _side_by_side(panel: Panel) -> Figures:
    bench = panel.bench
    short, long, frames, tasks, complete, opening, reopening = _ROWS
    figures: Figures = defaultdict(list)
    answer = rich_answer(bench.size(20))
    for _ in bench.runs(3):
        panel.open(4)
        figures[short] += [panel.first_token() for _ in range(1 + len(bench.runs(4)))][1:]
        lap = panel.ask(LAST_WORD, Text(answer, delay=0.01))
        figures[frames].append(lap.frames_a_second)
        figures[tasks].append(len(lap.long_tasks))
        word = new_word()
        figures[complete].append(panel.ask(word, answer.replace(LAST_WORD, word)).in_dom)
        panel.close()
        figures[opening].append(panel.open(bench.size(1000)).in_dom)
        figures[reopening].append(panel.reopen().in_dom)
        figures[long] += [panel.first_token() for _ in range(1 + len(bench.runs(4)))][1:]
        panel.close()
    return figures
