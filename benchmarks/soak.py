"""A thousand side questions, opened and closed, and the memory that they leave behind."""

from __future__ import annotations

import contextlib

from playwright.sync_api import expect

from tests.browser.lab import Server, button, card, chromium, composer, send

from .bench import Bench, megabytes, report
from .panels import Sidebar


def run(bench: Bench) -> None:
    with chromium() as browser, contextlib.closing(Server(bench.folder)) as server:
        _soak(Sidebar(bench, browser, server))


def _soak(panel: Sidebar) -> None:
    bench = panel.bench
    panel.show(panel.prepare(40, ["import os; print(os.getpid())"]), "Answer 20:")
    lab, count = panel.lab, bench.size(1000)
    kernel = int(lab.run(0).locator(".jp-OutputArea-output").inner_text())
    samples = []
    for n in range(1, count + 1):
        send(lab.sidebar, "/btw why?")
        expect(button(card(lab.sidebar), "Keep as aside")).to_be_attached()
        composer(lab.sidebar).press("Escape")
        expect(card(lab.sidebar)).to_have_count(0)
        bench.model.reset()
        if n in (max(1, count // 5), count):
            samples.append((megabytes(kernel), panel.heap_megabytes(), bench.host_megabytes()))
    for name, before, after in zip(("kernel", "browser heap", "Host"), *samples, strict=True):
        report(
            f"1,000 side questions: {name}",
            [after],
            [before],
            against="after 200:",
            unit="MiB",
            target="flat",
        )
    panel.close()
