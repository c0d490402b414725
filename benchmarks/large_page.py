"""Large inputs through the sidebar, and through the widget where our extension is absent."""

from __future__ import annotations

import contextlib
from functools import partial

from playwright.sync_api import expect

from dsh_aside_jupyter.testing import Gate, Text, ToolCall
from tests.browser.lab import LOAD, Lab, Server, button, card, chromium, send

from .bench import FIRST_WORD, LAST_WORD, Bench
from .growth import Figure, Figures, compare
from .inputs import fill_with_sessions, large_search, long_code, long_table, rich_answer
from .panels import Ours, Sidebar
from .stopwatch import until_text

_TAIL = 3000


def run(bench: Bench, kind: type[Ours]) -> None:
    server = Server(bench.folder, extension=kind is Sidebar)
    with contextlib.closing(server), chromium() as browser:
        panel = kind(bench, browser, server)
        compare(bench, "a 10,000-message chat", 10_000, partial(_long_chat, panel))
        compare(bench, "a 1 MB answer", 1000, lambda size: _answer(panel, rich_answer(size)))
        compare(bench, "5,000 lines of code", 5000, lambda size: _answer(panel, long_code(size)))
        compare(bench, "a 2,000-row table", 2000, lambda size: _answer(panel, long_table(size)))
        compare(bench, "a 10 MB tool result", 10_000, partial(_tool_result, panel))
        compare(bench, "50 `%btw` cells", 50, partial(_many_cards, panel))
        compare(bench, "a 1,000-cell notebook", 1000, partial(_many_cells, panel))
        compare(bench, "500 sessions", 500, partial(_sessions, panel))


def _long_chat(panel: Ours, messages: int) -> Figures:
    yield Figure("open", panel.open(messages).in_dom)
    yield Figure("Enter → first token", panel.first_token())
    panel.close()


def _answer(panel: Ours, answer: str) -> Figures:
    panel.open(4)
    before = panel.heap_megabytes()
    yield Figure("until complete", panel.ask(LAST_WORD, answer).in_dom)
    yield Figure("added to the page's heap", panel.heap_megabytes() - before, "MiB")
    panel.close()

    # The cost of a token late in the answer: all but the end arrives first, and is not timed.
    panel.open(4)
    page, gate, mark = panel.lab.page, Gate(), f"{FIRST_WORD}2"
    head, tail = answer[:-_TAIL], answer[-_TAIL:]
    panel.bench.model.reply(Text(f"{head}{mark}", chunk=20_000), gate, Text(tail, delay=0.02))
    until_text(page, mark, partial(send, panel.view, "Go"))
    page.wait_for_timeout(0 if panel.bench.quick else 1000)
    lap = until_text(page, LAST_WORD, gate.open)
    yield Figure("frame rate near its end", lap.frames_a_second, "a second")
    panel.close()


def _tool_result(panel: Ours, kilobytes: int) -> Figures:
    panel.open(4)
    yield Figure("a turn", panel.turn_with(large_search(panel.lab.path.parent, kilobytes)).in_dom)
    panel.close()


def _many_cards(panel: Ours, count: int) -> Figures:
    cells = [LOAD, *(f"%btw question {n}" for n in range(count))]
    lab = Lab(panel.browser, panel.server, panel.server.write(cells))
    expect(card(lab.run(0, 1))).to_contain_text(FIRST_WORD)
    panel.bench.model.reply(LAST_WORD, when=f"question {count - 1}")
    run_all = partial(lab.command, "notebook:run-all-cells")
    yield Figure("run all", until_text(lab.page, LAST_WORD, run_all).in_dom)
    lab.close()


def _many_cells(panel: Ours, count: int) -> Figures:
    panel.show(panel.prepare(4, [f"value_{n} = {n}\n" * 5 for n in range(count)]), "Answer 2:")
    yield Figure("Enter → first token", panel.first_token())
    yield Figure(
        "a turn that lists the cells", panel.turn_with(ToolCall("notebook_list_cells")).in_dom
    )
    panel.close()


def _sessions(panel: Ours, count: int) -> Figures:
    # A notebook lists the unowned chats of its folder, so both sizes use the same folder.
    fill_with_sessions(panel.server.root, count)
    path = panel.server.write(panel.with_set_up([""]))
    panel.show(path.rename(panel.server.root / f"{count}.ipynb"), "Ask about this notebook")
    lap = until_text(panel.lab.page, "Chat 1", button(panel.view, "Chats").click, "click")
    yield Figure("list", lap.painted)
    panel.close()
