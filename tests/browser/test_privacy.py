"""The Notebook box, what is stored of a `%btw`, and secrets under Replace cell."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

from dsh_aside_jupyter.testing import Gate

from ..support import until
from .lab import LOAD, Lab, Server, button, card, chat, drawer, expect, log, send, side_panel
from .test_recovery import SAVE_WIDGET_STATE
from .test_sidebar import open_document, rename

COLLABORATION = Path(os.environ.get("DSH_TEST_COLLABORATION", Path(sys.prefix, "collaboration")))


def box(within):
    return within.get_by_label("Notebook context")


def test_the_cleared_box_governs_every_way_of_asking(open_lab, model):
    lab = open_lab(f"{LOAD}\nheld_back = 1", "%dsh", "1 / 0", "%btw by magic?", height=1400)
    inline, view = lab.run(0, 1), lab.open_sidebar()
    lab.run(2)
    box(view).uncheck()
    expect(box(inline)).not_to_be_checked()
    chat(inline, model, "In the cell", "Some words.")

    button(lab.cell(2), "Explain").click()
    expect(log(drawer(view))).to_contain_text("Scripted reply.")
    expect(box(drawer(view))).not_to_be_checked()
    button(drawer(view), "Send to main").click()
    button(view, "Send").click()
    model.request("> Scripted reply.")
    lab.select(log(inline), "words")
    button(inline, "Ask about this").click()
    chat(drawer(inline), model, "Which?", "Those.")
    expect(card(lab.run(3))).to_contain_text("Scripted reply.")
    send(view, "/side in a tab?")
    expect(log(side_panel(view))).to_contain_text("Scripted reply.")
    expect(box(side_panel(view))).not_to_be_checked()
    assert len(model.requests) == 6
    assert not [r for r in model.requests if "held_back" in r or "The notebook is" in r.tail]

    box(side_panel(view)).check()
    chat(side_panel(view), model, "And now?", "Now I see it.")
    assert "held_back" in model.requests[-1]

    button(view, "Chat").click()
    send(view, "/side --no-context")
    expect(box(side_panel(view))).not_to_be_checked()
    expect(box(inline).first).to_be_checked()
    chat(side_panel(view), model, "And here?", "No.")
    assert "held_back" not in model.requests[-1]


def test_the_cleared_box_stays_clear(open_lab, model):
    lab = open_lab("held_back = 1")
    view = lab.open_sidebar()

    def ask_without_notebook(question):
        expect(box(view)).not_to_be_checked()
        chat(view, model, question, "Fine.")
        assert "held_back" not in model.requests[-1]

    box(view).uncheck()
    lab.reload()
    ask_without_notebook("After a reload")
    button(view, "Chats").click()
    button(view.get_by_role("region", name="Chats"), "New chat").click()
    expect(log(view)).not_to_contain_text("Fine.")
    ask_without_notebook("In a new chat")
    rename(lab, "renamed.ipynb")
    ask_without_notebook("After a rename")
    # So that only the kernel's side can remember it.
    lab.notebook("panel.model.deleteMetadata('dsh_aside')")
    lab.restart_kernel()
    ask_without_notebook("After a restart")

    assert lab.save().metadata.dsh_aside.context is False
    lab.notebook("await panel.sessionContext.shutdown(); panel.dispose()")
    open_document(lab, lab.path.rename(lab.path.with_name("moved while closed.ipynb")))
    ask_without_notebook("After a move")

    box(view).check()
    until(lambda: "context" not in lab.save().metadata.dsh_aside)
    lab.restart_kernel()
    expect(box(view)).to_be_checked()
    chat(view, model, "Ticked again", "I see it.")
    assert "held_back" in model.requests[-1]


def test_without_the_extension_a_card_is_saved_and_dismissed_after_a_reload(open_lab, model):
    lab = open_lab(LOAD, "%btw first?", "%btw second?", on="server_without_extension")
    model.reply("FIRST-ANSWER", when="first?")
    model.reply("SECOND", gate := Gate(), "-ANSWER", when="second?")
    expect(card(lab.run(0, 1))).to_contain_text("FIRST-ANSWER")
    expect(card(lab.run(2))).to_contain_text("SECOND")
    lab.command(SAVE_WIDGET_STATE)
    until(lambda: "FIRST-ANSWER" in str(lab.save().metadata))
    lab.command(SAVE_WIDGET_STATE)
    lab.reload()
    assert "FIRST-ANSWER" in str(lab.save().cells[1])

    card(lab.cell(1)).get_by_text("FIRST-ANSWER").click()
    lab.page.keyboard.press("Escape")
    expect(card(lab.cell(1))).to_have_count(0)
    assert "FIRST-ANSWER" not in str(lab.save())
    gate.open()
    until(lambda: "SECOND-ANSWER" in str(lab.save().cells[2]))
    button(card(lab.cell(2)), "Continue as side thread").click()
    expect(log(side_panel(lab.cell(2)))).to_contain_text("SECOND-ANSWER")
    until(lambda: "SECOND-ANSWER" not in str(lab.save()))


@pytest.mark.parametrize("extension", [True, False], ids=["extension", "widget"])
def test_a_shared_notebook_never_stores_a_btw_answer(browser, model, tmp_path, extension):
    assert COLLABORATION.is_dir(), "scripts/test installs jupyter-collaboration there."
    folders = {
        "PYTHONPATH": COLLABORATION,
        "JUPYTER_PATH": COLLABORATION / "share/jupyter",
        "JUPYTER_CONFIG_PATH": COLLABORATION / "etc/jupyter",
    }
    variables = {
        name: os.pathsep.join(filter(None, [os.environ.get(name), str(folder)]))
        for name, folder in folders.items()
    }
    with contextlib.closing(Server(tmp_path, extension=extension, **variables)) as server:
        # The kernel's environment is not the server's, so it cannot import the collaboration.
        server.add_kernel("apart", PYTHONPATH=os.environ.get("PYTHONPATH", ""))
        cells = [LOAD, "%btw --wait why?", "%btw how?", "print('STORED' + '-OUTPUT')"]
        lab = Lab(browser, server, server.write(cells, "apart"))
        assert lab.notebook("return panel.context.model.collaborative")
        model.default = lambda _: ["UNSTORED-ANSWER"]
        for index in (1, 2):
            expect(card(lab.run(0, index))).to_contain_text("UNSTORED-ANSWER")
            expect(button(lab.cell(index), "Keep as aside")).to_be_visible()
        lab.run(3)

        def stored():
            lab.page.wait_for_timeout(50)
            return b"".join(path.read_bytes() for path in server.root.glob(".jupyter_ystore.db*"))

        until(lambda: b"STORED-OUTPUT" in stored())
        until(lambda: "STORED-OUTPUT" in str(lab.save()))
        assert b"UNSTORED-ANSWER" not in stored()
        assert "UNSTORED-ANSWER" not in lab.path.read_text()
        assert "not saved in a shared notebook" in lab.path.read_text()
        button(lab.cell(2), "Keep as aside").click()
        expect(log(drawer(lab.cell(2)))).to_contain_text("UNSTORED-ANSWER")
        lab.close()


# The user types in the moment between the click and the kernel's answer.
CLICK_THEN_EDIT = """button => {
  button.click();
  jupyterapp.shell.currentWidget.content.widgets[0].model.sharedModel.source += '  # mine';
}"""


def test_replace_cell_never_writes_the_mask_over_a_secret(open_lab, model):
    original = 'password = "hunter2-Xk29fq"\nretries = 1'
    lab = open_lab(original)
    view = lab.open_sidebar()

    def propose(question, code):
        chat(view, model, question, f"```python\n{code}\n```")
        expect(log(view).locator(".dsh-code").last).to_contain_text(code)
        return button(view, "Replace cell").last

    propose("Move it", 'print("[masked]")').click()
    expect(view).to_contain_text('The cell was not changed. In `print("[masked]")`')
    assert lab.sources() == [original]

    replace = propose("More retries", 'password = "[masked]"\nretries = 3')
    replace.evaluate(CLICK_THEN_EDIT)
    expect(view).to_contain_text("The cell changed meanwhile")
    assert lab.sources() == [f"{original}  # mine"]
    replace.dblclick()
    expect(view).to_contain_text("Replaced the cell.")
    assert lab.sources() == ['password = "hunter2-Xk29fq"\nretries = 3']

    button(view, "Insert as cell").last.click()
    expect(view).to_contain_text("Fill that in before you run it.")
    assert 'password = "[masked]"' in model.requests[0]
    assert not [request for request in model.requests if "hunter2" in request]
