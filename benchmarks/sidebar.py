"""What only our sidebar does: the drawer, the rail, and working beside a running cell."""

from __future__ import annotations

import contextlib
import time

import psutil
from playwright.sync_api import expect

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Gate
from tests.browser.lab import Server, button, chromium, drawer, log, send

from .bench import Bench, report
from .panels import Sidebar
from .stopwatch import until_text


def run(bench: Bench) -> None:
    with chromium() as browser, contextlib.closing(Server(bench.folder)) as server:
        panel = Sidebar(bench, browser, server)
        _drawer_and_busy_kernel(panel)
        _rail(panel)


def _drawer_and_busy_kernel(panel: Sidebar) -> None:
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
        return [panel.first_token() for _ in bench.runs(7)], stops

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


def _idle_cost(panel: Sidebar) -> None:
    page, bench = panel.lab.page, panel.bench
    children = psutil.Process().children(recursive=True)
    kernel = next(each for each in children if "ipykernel_launcher" in each.cmdline())
    processes = [kernel, psutil.Process(bench.home.hosts()[0].pid)]
    seconds = bench.size(10)
    # V8 collects once, about eight seconds after the Host's last work.
    page.wait_for_timeout(seconds * 1500)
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


def _rail(panel: Sidebar) -> None:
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
