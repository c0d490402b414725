"""Chat, select-to-ask, %btw and %side, from first to last."""

import pytest

from dsh_aside_jupyter.testing import Gate

from ..support import shares_prefix, until
from .lab import LOAD, WITHHOLD_KERNEL, button, card, drawer, expect, log, send, side_panel


@pytest.mark.parametrize(
    ("on", "first_cell"),
    [
        pytest.param("server", LOAD, id="extension"),
        pytest.param("server_without_extension", LOAD, id="widget"),
        pytest.param("server_without_extension", f"{LOAD}\n{WITHHOLD_KERNEL}", id="portable"),
    ],
)
def test_the_main_job(open_lab, model, on, first_cell):
    lab = open_lab(first_cell, "%dsh", "%btw why is that?", "%side", on=on, height=1500)
    chat = lab.run(0, 1)

    halfway = Gate()
    model.reply("The **validation loss** rose", halfway, " because the model overfits.")
    send(chat, "Why did training get worse?")
    expect(log(chat).locator("strong")).to_have_text("validation loss")
    expect(log(chat)).not_to_contain_text("overfits")
    halfway.open()
    expect(button(chat, "Stop")).to_have_count(0)
    first_turn = model.request("Why did training get worse?")

    lab.select(log(chat), "the model overfits")
    button(chat, "Ask about this").click()
    aside_halfway = Gate()
    model.reply(
        "It has memorised", aside_halfway, " the training set.", when="What does that mean?"
    )
    send(drawer(chat), "What does that mean?")
    expect(log(drawer(chat))).to_contain_text("It has memorised")
    aside_halfway.open()
    expect(log(drawer(chat))).to_contain_text("the training set.")
    assert "<quote>\nthe model overfits\n</quote>" in model.request("What does that mean?").tail
    button(drawer(chat), "Close").click()
    until(lambda: lab.highlights() == ["the model overfits"])

    running = Gate()
    model.reply("Try dropout", running, when="How do I fix it?")
    send(chat, "How do I fix it?")
    expect(log(chat)).to_contain_text("Try dropout")
    model.reply("Too many parameters.", when="why is that?")
    expect(card(lab.run(2))).to_contain_text("Too many parameters.")
    lab.run(3)
    model.reply("A regulariser.", when="What is dropout?")
    send(side_panel(lab.page), "What is dropout?")
    expect(log(side_panel(lab.page))).to_contain_text("A regulariser.")
    for question in ("why is that?", "What is dropout?"):
        assert shares_prefix(model.request(question), first_turn)
        assert "Try dropout" in model.request(question).tail
    expect(button(chat, "Stop")).to_be_visible()
    running.open()
    expect(button(chat, "Stop")).to_have_count(0)

    lab.restart_kernel()
    lab.page.evaluate("jupyterapp.shell.collapseRight()")
    chat = lab.run(0, 1)
    expect(log(chat)).to_contain_text("because the model overfits.")
    expect(log(chat)).not_to_contain_text("Too many parameters.")
    until(lambda: lab.highlights() == ["the model overfits"])
    chat.get_by_role("navigation", name="Asides").get_by_role("button").click()
    expect(log(drawer(chat))).to_contain_text("It has memorised the training set.")
    until(lambda: lab.highlights("dsh-aside-open") == ["the model overfits"])
