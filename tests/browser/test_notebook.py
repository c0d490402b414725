"""Asides on the notebook itself, and the agent working in the live document."""

import json
import re

from nbformat.v4 import new_code_cell, new_markdown_cell

from dsh_aside_jupyter.testing import Gate, ToolCall

from ..support import until
from .lab import LOAD, button, card, chat, composer, drawer, expect, log, send


def ask_about(lab, model, within, text):
    lab.select(within, text)
    button(lab.page, "Ask about this").click()
    chat(drawer(lab.sidebar), model, f"What is {text}?", "That.")
    assert f"<quote>\n{text}\n</quote>" in model.requests[-1].tail
    button(drawer(lab.sidebar), "Close").click()


def test_asides_on_code_markdown_outputs_plots_and_errors(open_lab, model):
    lab = open_lab(
        "total = sum(range(10))\nprint('grand', 'total', total)",
        new_markdown_cell("Some **bold claims** here."),
        "import matplotlib.pyplot as plt\nplt.figure(figsize=(2, 1)).gca();",
        "{}['missing']",
        height=1300,
    )
    lab.run(0, 2, 3)
    editor = lab.cell(0).locator(".cm-content")
    lab.select(editor, "sum")
    expect(button(lab.page, "Ask about this")).to_be_visible()
    lab.page.keyboard.press("Shift+End")
    expect(button(lab.page, "Ask about this")).to_have_count(0)
    editor.click()

    ask_about(lab, model, editor, "range(10)")
    ask_about(lab, model, lab.cell(0).locator(".jp-OutputArea"), "grand total")
    subject = model.requests[-1].tail.partition("## The cell that the question is about")[2]
    assert "grand total 45" in subject
    ask_about(lab, model, lab.cell(1).locator(".jp-MarkdownOutput"), "bold claims")
    ask_about(lab, model, lab.cell(3).locator(".jp-OutputArea"), "KeyError")
    passages = ["KeyError", "bold claims", "grand total", "range(10)"]
    until(lambda: lab.highlights() == passages)

    button(lab.cell(2), "Ask about this plot").click()
    chat(drawer(lab.sidebar), model, "What does it show?", "Nothing.")
    assert '"media_type": "image/' in json.dumps(model.requests[-1].messages)
    button(lab.cell(3), "Explain").click()
    assert "KeyError: 'missing'\n</quote>" in model.request("KeyError: Explain this error").tail
    button(drawer(lab.sidebar), "Close").click()

    editor.click()
    lab.page.keyboard.press("Control+Home"), lab.page.keyboard.type("# a new first line\n")
    lab.command("notebook:move-cell-down")
    until(lambda: lab.highlights() == passages)
    lab.reload()
    until(lambda: lab.highlights() == passages)
    lab.cell(0).locator("strong").click()
    expect(log(drawer(lab.sidebar))).to_contain_text("What is bold claims?")

    chat(drawer(lab.sidebar), model, "Reword it", "```markdown\nSome **bold claims** there.\n```")
    button(drawer(lab.sidebar), "Replace cell").click()
    assert lab.sources()[0] == "Some **bold claims** there."
    lab.sidebar.get_by_role("navigation").get_by_text("What is range(10)?").click()
    expect(log(drawer(lab.sidebar))).to_contain_text("What is range(10)?")
    lab.page.wait_for_timeout(500)
    expect(composer(drawer(lab.sidebar))).to_be_focused()
    assert lab.notebook("return panel.content.selectedCells.length") == 1

    lab.set_source(1, "total = 45\nfor n in range(10): pass")
    expect(button(lab.cell(1), "Open aside: What is range(10)?")).to_be_visible()
    assert "range(10)" not in lab.highlights()


def test_commands_and_shortcuts(open_lab, model):
    lab = open_lab("value = 1 / 0", "")
    lab.run(0)
    keys = lab.page.keyboard
    keys.press("Alt+Shift+X")
    assert "ZeroDivisionError" in model.request("Explain this error").tail
    expect(composer(drawer(lab.sidebar))).to_be_focused()
    keys.press("Alt+Shift+D")
    expect(lab.sidebar).to_be_hidden()
    expect(lab.page.locator(".jp-Notebook:focus-within")).to_have_count(1)

    lab.cell(0).locator(".cm-content").click()
    keys.press("Home"), keys.press("Control+Shift+ArrowRight")
    lab.command("apputils:activate-command-palette")
    keys.type("DSH about the selection")
    expect(lab.page.locator(".lm-CommandPalette-item.lm-mod-active")).to_contain_text("selection")
    keys.press("Enter")
    expect(drawer(lab.sidebar).locator("blockquote")).to_have_text("value")

    button(drawer(lab.sidebar), "Close").click()
    composer(lab.sidebar).fill("my draft")
    lab.cell(1).locator(".cm-content").click()
    keys.press("Alt+Shift+Q")
    expect(composer(lab.sidebar)).to_be_focused()
    keys.type("why?")
    expect(composer(lab.sidebar)).to_have_value("/btw why?")
    keys.press("Enter")
    expect(composer(lab.sidebar)).to_have_value("my draft")
    keys.press("Alt+Shift+Q")
    expect(composer(lab.sidebar)).to_have_value("/btw ")
    keys.press("Escape")
    expect(composer(lab.sidebar)).to_have_value("my draft")
    assert lab.sources() == ["value = 1 / 0", ""]
    keys.press("Control+Shift+C")
    expect(lab.page.locator(".lm-CommandPalette-input")).to_be_focused()


def test_the_agent_works_in_the_live_document(open_lab, model):
    cells = [new_markdown_cell("UNRUN-NOTES"), new_code_cell("rate = 1\nrate * 10", id="rate")]
    lab = open_lab(*cells, "%btw HUSH", f"{LOAD}\n%dsh --wait run it yourself")
    sidebar = lab.open_sidebar()
    edit = {"cell": "rate", "old_text": "rate = 1", "new_text": "rate = 2"}
    model.reply(
        ToolCall("notebook_list_cells"),
        ToolCall("notebook_edit_cell", edit),
        ToolCall("notebook_run_cell", {"cell": "rate"}),
        ToolCall("notebook_insert_cell", {"source": "print('new')", "after": "rate"}),
        ToolCall("notebook_insert_cell", {"source": "print('unwanted')"}),
    )
    model.reply("```python\nrate = 7\n```")
    send(sidebar, "Double it")

    def approval(tool):
        return sidebar.get_by_role("group", name=f"Allow notebook_{tool}_cell?")

    expect(approval("edit").locator("del, ins")).to_have_text(["-rate = 1", "+rate = 2"])
    assert lab.sources()[1] == "rate = 1\nrate * 10"
    button(approval("edit"), "Allow once").click()
    expect(approval("run")).to_contain_text("rate = 2")
    button(approval("run"), "Allow once").click()
    button(approval("insert").filter(has_text="'new'"), "Allow once").click()
    button(approval("insert").filter(has_text="unwanted"), "Reject").click()
    results = model.request("the user rejected").tail
    assert "UNRUN-NOTES" in model.requests[0].tail
    assert "markdown cell" in results
    assert "Output:\n```\n20\n```" in results
    assert "HUSH" not in model.requests[-1]
    assert lab.sources()[1:3] == ["rate = 2\nrate * 10", "print('new')"]

    lab.command("notebook:undo-cell-action")
    assert "print('new')" not in lab.sources()
    lab.activate(1)
    button(sidebar, "Replace cell").click()
    assert lab.sources()[1] == "rate = 7"
    lab.cell(1).locator(".cm-content").click()
    for source in ("rate = 2\nrate * 10", "rate = 1\nrate * 10"):
        lab.page.keyboard.press("Control+z")
        until(lambda source=source: lab.sources()[1] == source)

    model.reply(ToolCall("notebook_edit_cell", edit))
    send(sidebar, "Once more")
    expect(approval("edit")).to_be_visible()
    lab.set_source(1, "rate = 1  # mine")
    button(approval("edit"), "Allow once").click()
    assert model.request("the cell has changed meanwhile")
    assert lab.sources()[1] == "rate = 1  # mine"
    chat(sidebar, model, "Edited?", "Yes.")
    assert "edited since it ran)\n```python\nrate = 1  # mine" in model.requests[-1].tail
    chat(sidebar, model, "Anything new?", "No.")
    assert "notebook-context" not in model.requests[-1].tail
    lab.set_source(1, "rate = 2\nrate * 10")
    chat(sidebar, model, "Undone?", "Yes.")
    assert "In[1] (id rate)\n```python\nrate = 2" in model.requests[-1].tail

    model.reply(ToolCall("notebook_run_cell", {"cell": "rate"}), when="run it yourself")
    lab.run(3)
    assert "The kernel is waiting for this very answer" in model.requests[-1].tail


DROP_FIRST_REQUESTS = """
const kernel = panel.sessionContext.session.kernel;
const handle = kernel._handleMessage.bind(kernel);
const seen = new Set();
kernel._handleMessage = async message => {
  const { op, request } = message.content;
  if (op !== 'run' || seen.has(request)) return handle(message);
  seen.add(request);
};
"""


def test_a_count_names_this_kernels_cell_and_a_lost_request_runs_once(open_lab, model):
    slow = "import time; time.sleep(3); open('runs', 'a').write('x')"
    lab = open_lab("old = 'STALE'", slow, "%btw with no set-up cell?")
    lab.run(0)
    lab.restart_kernel()
    sidebar = lab.open_sidebar()
    lab.run(1)
    lab.notebook(DROP_FIRST_REQUESTS)
    model.reply(*(ToolCall(f"notebook_{verb}_cell", {"cell": "In[1]"}) for verb in ("run", "read")))
    send(sidebar, "Run it again")
    expect(sidebar.get_by_role("group", name="Allow notebook_run_cell?")).to_contain_text(slow)

    lab.command("dsh-aside:toggle")
    button(lab.page.locator(".Toastify"), "Show").click()
    button(sidebar, "Allow once").click()
    expect(log(sidebar)).to_contain_text("Scripted reply.")
    assert "not run in this kernel)\n```python\nold = 'STALE'" in model.requests[0].tail
    assert model.requests[1].tail.count(slow) == 2
    assert (lab.path.parent / "runs").read_text() == "xx"
    expect(card(lab.run(2))).to_contain_text("Scripted reply.")


def test_a_notebook_over_the_servers_message_limit_can_be_asked_about(open_lab, model):
    text, folded = "数据，" * 66_000, {"jupyter": {"source_hidden": True}}
    pasted = [new_code_cell(f"pasted {n}\n{text}", metadata=folded) for n in range(25)]
    lab = open_lab("", *pasted)
    model.reply(ToolCall("notebook_list_cells"))
    send(lab.open_sidebar(), "What is here?")
    expect(log(lab.sidebar)).to_contain_text("Scripted reply.")
    told = re.findall(r"pasted (\d+)", model.requests[0].tail)
    assert 3 < len(told) < 15
    assert told == [str(n) for n in range(len(told))]
    assert "pasted 24" in model.requests[1].tail


def test_the_agent_is_told_when_the_page_does_not_answer(open_lab, model):
    lab = open_lab("ran = 1", "unrun = 2")
    lab.run(0)
    chat(lab.open_sidebar(), model, "Hello", "Hello.")
    model.reply(gate := Gate(), ToolCall("notebook_list_cells"))
    send(lab.sidebar, "What is here?")
    assert gate.reached.wait(20)
    lab.notebook("panel.sessionContext.session.kernel._handleMessage = async () => {}")
    gate.open()
    assert "ran = 1" in model.request("only cells that ran in this kernel are known").tail
