"""A thousand side questions, opened and closed, and the memory that they leave behind."""

from __future__ import annotations

import contextlib
import json
import os
import signal
from pathlib import Path
from unittest import mock

from playwright.sync_api import expect

from tests.browser.lab import Server, button, card, chromium, composer, send
from tests.support import until

from .bench import Bench, megabytes, report
from .panels import Sidebar

# V8 collects late and returns memory later still, so the Host's size alone cannot show a leak.
_REPORT_HEAP = """process.on("SIGUSR2", () => {{
  require("v8").setFlagsFromString("--expose-gc");
  require("vm").runInNewContext("gc")();
  require("fs").writeFileSync({path}, String(process.memoryUsage().heapUsed));
}});"""


def run(bench: Bench) -> None:
    script, heap = bench.folder / "heap.cjs", bench.folder / "heap.txt"
    script.write_text(_REPORT_HEAP.format(path=json.dumps(str(heap))))
    with (
        mock.patch.dict(os.environ, NODE_OPTIONS=f'--require "{script}"'),
        chromium() as browser,
        contextlib.closing(Server(bench.folder)) as server,
    ):
        _soak(Sidebar(bench, browser, server), heap)


def _soak(panel: Sidebar, heap: Path) -> None:
    bench = panel.bench
    panel.show(panel.prepare(40, ["import os; print(os.getpid())"]), "Answer 20:")
    lab, count = panel.lab, bench.size(1000)
    kernel = int(lab.run(0).locator(".jp-OutputArea-output").inner_text())

    def sample() -> dict[str, float]:
        heap.write_text("")
        os.kill(bench.home.hosts()[0].pid, signal.SIGUSR2)
        return {
            "the kernel": megabytes(kernel),
            "the page's heap": panel.heap_megabytes(),
            "the Host's heap": int(until(heap.read_text)) / 2**20,
            "the Host": bench.host_megabytes(),
        }

    samples = []
    for n in range(1, count + 1):
        send(lab.sidebar, "/btw why?")
        expect(button(card(lab.sidebar), "Keep as aside")).to_be_attached()
        composer(lab.sidebar).press("Escape")
        expect(card(lab.sidebar)).to_have_count(0)
        bench.model.reset()
        if n in (max(1, count // 5), count):
            samples.append(sample())
    early, late = samples
    for name, size in late.items():
        subject = f"after 1,000 side questions: {name}"
        report(subject, [size], [early[name]], against="after 200:", unit="MiB", target="flat")
    panel.close()
