"""The `%btw` card and the `%side` panel."""

import pytest

from dsh_aside_jupyter.testing import Fail, Gate, ToolCall

from ..support import until
from .lab import LOAD, button, card, chat, composer, drawer, expect, log, send, side_panel

EITHER_WAY = pytest.mark.parametrize("on", ["server", "server_without_extension"])


@EITHER_WAY
def test_the_card(open_lab, model, on):
    lab = open_lab(f"{LOAD}\nkept_back = 1", "%btw --no-context why is this slow?", "x = 1", on=on)
    model.reply(Fail(401))
    btw = card(lab.run(0, 1))
    expect(btw).to_contain_text("DeepSeek (401): scripted failure. Replace its key")
    model.reply(gate := Gate(), "\n\n".join(f"Line {n}" for n in range(60)))
    expect(button(btw, "Close")).to_have_text("[Esc]")
    button(btw, "Retry").click()
    expect(btw).to_contain_text("Working")
    expect(button(btw, "Close")).to_be_visible()
    gate.open()
    expect(btw).to_contain_text("cached")
    expect(btw).not_to_contain_text("401")
    assert "kept_back" not in model.requests[-1]
    until(lambda: "Line 59" in lab.save().cells[1].outputs[0].data["text/markdown"])

    def scrolled(key):
        lab.page.keyboard.press(key)
        return btw.locator(".dsh-card-body").evaluate("body => body.scrollTop")

    btw.get_by_text("why is this slow?").click()
    top, line, page, back, end = map(scrolled, ["Home", "ArrowDown", "PageDown", "PageUp", "End"])
    assert 0 == top < line == back < page < end
    assert btw.bounding_box()["height"] < 400

    lab.cell(2).locator(".cm-content").click()
    lab.page.keyboard.press("Escape")
    button(btw, "Copy as Markdown").click()
    until(lambda: lab.clipboard().startswith("Line 0\n\nLine 1"))
    lab.page.keyboard.press("Escape")
    expect(btw).to_have_count(0)
    if on == "server":
        expect(lab.cell(1)).to_be_focused()
    until(lambda: "Line" not in str(lab.save().cells[1].outputs))


@EITHER_WAY
def test_what_destroys_a_side_thread_and_what_does_not(open_lab, model, on):
    lab = open_lab(LOAD, "%side first question", "%side second question", on=on, height=1200)
    model.default = lambda _: ["SIDE-ANSWER", Gate()]
    lab.run(0, 1)
    panel = side_panel(lab.page).first
    expect(panel).to_contain_text("From main thread · read-only · ephemeral")
    expect(log(panel)).to_contain_text("SIDE-ANSWER")
    composer(panel).fill("SIDE-FOLLOW-UP")
    composer(panel).press("Enter")
    expect(log(panel)).to_contain_text("SIDE-FOLLOW-UP")

    lab.page.evaluate(
        "jupyterapp.commands.execute('@jupyter-widgets/jupyterlab-manager:saveWidgetState')"
    )
    lab.reload()
    lab.page.evaluate(
        "jupyterapp.commands.execute('@jupyter-widgets/jupyterlab-manager:saveWidgetState')"
    )
    assert "SIDE-" not in lab.path.read_text()
    if on == "server":
        button(lab.cell(1), "Show the side thread in the DSH sidebar").click()
    expect(log(panel)).to_contain_text("SIDE-ANSWER")
    first = model.request("first question")
    assert not first.abandoned.is_set()

    lab.run(2)
    second = model.request("second question")
    button(side_panel(lab.page).filter(has_text="second question"), "Close").click()
    assert second.abandoned.wait(10)
    assert not first.abandoned.is_set()
    lab.activate(1)
    lab.command("notebook:clear-cell-output")
    until(lambda: lab.page.wait_for_timeout(50) or first.abandoned.is_set())
    assert len(model.requests) == 2


def test_slash_commands_in_a_composer_and_what_a_thread_can_become(lab, model):
    view = lab.chat
    chat(view, model, "MAIN-QUESTION", "MAIN-ANSWER")
    model.reply("A quick answer.")
    send(view, "/btw what is a dtype?")
    expect(card(view)).to_contain_text("A quick answer.")
    assert card(view).bounding_box()["y"] < composer(view).bounding_box()["y"]
    expect(log(view)).not_to_contain_text("dtype")

    composer(view).fill("my draft")
    button(card(view), "Send to main").click()
    expect(composer(view)).to_have_value("my draft\n\n> A quick answer.\n\n")
    assert len(model.requests) == 2

    button(card(view), "Continue as side thread").click()
    panel = side_panel(view)
    expect(composer(panel)).to_be_focused()
    expect(log(panel)).not_to_contain_text("MAIN-ANSWER")
    height = composer(panel).bounding_box()["height"]
    lab.page.keyboard.type("one")
    lab.page.keyboard.press("Shift+Enter")
    lab.page.keyboard.type("two")
    until(lambda: composer(panel).bounding_box()["height"] > height)
    model.reply(ToolCall("bash", {"command": "ls"}))
    lab.page.keyboard.press("Enter")
    expect(log(panel)).to_contain_text("refused")
    expect(log(panel)).to_contain_text("Scripted reply.")
    assert all(text in model.request("one\ntwo") for text in ("MAIN-ANSWER", "A quick answer."))

    button(panel, "Copy as Markdown").click()
    until(lambda: lab.clipboard().startswith("> **You:** what is a dtype?\n\nA quick answer."))
    calls = len(model.requests)
    button(panel, "Keep as aside").click()
    expect(log(drawer(view))).to_contain_text("A quick answer.")
    assert len(model.requests) == calls
    button(drawer(view), "Close").click()

    send(view, "/btw another")
    expect(card(view)).to_contain_text("Scripted reply.")
    composer(view).press("Escape")
    expect(card(view)).to_have_count(0)

    model.reply(
        gate := Gate(), ToolCall("bash", {"command": "ls", "description": "x"}), when="list"
    )
    send(view, "list them")
    expect(composer(view)).to_have_value("")
    send(view, "/side")
    expect(composer(side_panel(view))).to_be_focused()
    gate.open()
    expect(side_panel(view)).to_contain_text("The main chat is waiting for your answer.")


@EITHER_WAY
def test_a_card_becomes_a_thread_and_then_an_aside(open_lab, model, on):
    widget = "import dsh_aside_jupyter as dsh\ndsh.Chat(dsh.current_session())"
    lab = open_lab(LOAD, "%btw why?", widget, "%side", on=on, height=1500)
    model.reply("FIRST-ANSWER")
    cell, view = lab.run(0, 1), lab.run(2)
    until(lambda: "FIRST-ANSWER" in str(lab.save()))
    button(card(cell), "Continue as side thread").click()
    until(lambda: "FIRST-ANSWER" not in str(lab.save()))
    chat(side_panel(cell), model, "And then?", "SECOND-ANSWER")
    button(side_panel(cell), "Keep as aside").click()
    expect(log(drawer(cell))).to_contain_text("SECOND-ANSWER")
    expect(view.get_by_role("navigation", name="Asides")).to_contain_text("why?")
    assert "-ANSWER" not in str(lab.save())

    lab.cell(3).locator(".cm-content").click()
    lab.page.keyboard.press("Shift+Enter")
    expect(composer(side_panel(lab.page))).to_be_focused()
