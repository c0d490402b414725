"""What a user waits for in the browser, beside Jupyter AI's panel."""

from __future__ import annotations

import contextlib
import time
import uuid
from collections import defaultdict

import psutil
from playwright.sync_api import expect

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Gate, Text
from tests.browser.lab import Server, button, chromium, drawer, log, send

from .bench import LAST_WORD, Bench, report
from .inputs import rich_answer
from .panels import Ours, Panel, Theirs
from .stopwatch import until_text

Figures = dict[str, list[float]]


def run(bench: Bench) -> None:
    with chromium() as browser:
        theirs: Figures = defaultdict(list)
        if bench.peer:
            with contextlib.closing(Theirs.serve(bench)) as server:
                theirs = _side_by_side(Theirs(bench, browser, server))
        with contextlib.closing(Server(bench.folder)) as server:
            panel = Ours(bench, browser, server)
            ours = _side_by_side(panel)
            for name, (target, unit) in _ROWS.items():
                report(
                    name, ours[name], theirs[name], against="Jupyter AI", target=target, unit=unit
                )
            _ours_alone(panel)
            _rail(panel)


_ROWS = {
    "Enter → first token": ("2x", "ms"),
    "the same, in a 1,000-message chat": ("4x", "ms"),
    "20 kB paced over 10 s: frame rate": ("58", "a second"),
    "the same: tasks over 50 ms": ("none", ""),
    "20 kB with no delay, until complete": ("10x", "ms"),
    "open a 1,000-message chat, first use in the kernel": ("10x", "ms"),
    "the same, again after a reload of the page": ("10x", "ms"),
}


def _first_token(panel: Panel) -> float:
    word = f"W{uuid.uuid4().hex[:8]}"
    return panel.ask(word, f"{word} is the answer.").in_dom


def _side_by_side(panel: Panel) -> Figures:
    bench = panel.bench
    short, long, frames, tasks, complete, opening, reopening = _ROWS
    figures: Figures = defaultdict(list)
    answer = rich_answer(bench.size(20))
    for _ in bench.runs(3):
        panel.open(4)
        figures[short] += [_first_token(panel) for _ in range(1 + len(bench.runs(4)))][1:]
        lap = panel.ask(LAST_WORD, Text(answer, delay=0.01))
        figures[frames].append(lap.frames_a_second)
        figures[tasks].append(len(lap.long_tasks))
        word = f"W{uuid.uuid4().hex[:8]}"
        figures[complete].append(panel.ask(word, answer.replace(LAST_WORD, word)).in_dom)
        panel.close()
        figures[opening].append(panel.open(bench.size(1000)).in_dom)
        figures[reopening].append(panel.reopen().in_dom)
        figures[long] += [_first_token(panel) for _ in range(1 + len(bench.runs(4)))][1:]
        panel.close()
    return figures


def _ours_alone(panel: Ours) -> None:
    bench = panel.bench
    panel.show(panel.prepare(4, ["while True: pass"]), "Answer 2:")
    lab = panel.lab
    drawers = []
    for _ in bench.runs(9):
        lab.select(log(lab.sidebar), "it is fast")
        drawers.append(
            until_text(
                lab.page, "it is fast", button(lab.sidebar, "Ask about this").click, "click"
            ).painted
        )
        button(drawer(lab.sidebar), "Close").click()
    report("selection → drawer painted", drawers, target="33 ms")

    def latencies() -> tuple[list[float], list[float]]:
        stops = []
        for _ in bench.runs(7):
            bench.model.reply("Words so far", Gate())
            until_text(lab.page, "Words so far", lambda: send(lab.sidebar, "Go on"))
            stops.append(
                until_text(lab.page, "Stopped.", button(lab.sidebar, "Stop").click, "click").in_dom
            )
        return [_first_token(panel) for _ in bench.runs(7)], stops

    idle_send, idle_stop = latencies()
    _idle_cost(panel)
    lab.run(0, wait=False)
    lab.wait_for_kernel("busy")
    busy_send, busy_stop = latencies()
    report(
        "Enter → first token, beside a Python loop",
        busy_send,
        idle_send,
        against="idle",
        target="+100 ms",
    )
    report("Stop, beside a Python loop", busy_stop, idle_stop, against="idle", target="+100 ms")
    panel.close()


def _idle_cost(panel: Ours) -> None:
    page, bench = panel.lab.page, panel.bench
    children = psutil.Process().children(recursive=True)
    kernel = next(each for each in children if "ipykernel_launcher" in each.cmdline())
    processes = [kernel, psutil.Process(bench.home.hosts()[0].pid)]
    seconds = bench.size(10)
    page.wait_for_timeout(seconds * 500)
    page.evaluate(
        """window.changes = 0;
        new MutationObserver(records => changes += records.length).observe(
          document.querySelector('.dsh'), {subtree: true, childList: true, attributes: true})"""
    )
    before = [sum(each.cpu_times()[:2]) for each in processes]
    time.sleep(seconds)
    for name, each, start in zip(("kernel", "Host"), processes, before, strict=True):
        report(
            f"idle: CPU of the {name}",
            [(sum(each.cpu_times()[:2]) - start) / seconds * 100],
            unit="%",
        )
    report("idle: changes to the page", [page.evaluate("changes")], unit="", target="none")


def _rail(panel: Ours) -> None:
    bench = panel.bench
    path = panel.prepare(40)
    session = max(
        dsh.connect().sessions(), key=lambda each: each._summary.updated_at if each._summary else 0
    )

    def open_cold(text: str) -> float:
        bench.home.stop_host()
        lap = panel.show(path, text)
        expect(log(panel.lab.sidebar)).to_contain_text("Answer 20:")
        panel.close()
        return lap.painted

    without = [open_cold("Answer 20:") for _ in bench.runs(3)]
    count = bench.size(200)
    for n in range(1, count + 1):
        session.aside(f"Answer {n % 19 + 2}").ask(f"Aside {n}?").result()
    with_asides = [open_cold(f"Aside {count}?") for _ in bench.runs(3)]
    report(
        "open a chat with 200 asides, cold Host",
        with_asides,
        without,
        against="with none",
        target="0.5x",
    )
