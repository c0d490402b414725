"""Approvals under a careless hand."""

from dsh_aside_jupyter.testing import ToolCall

from ..support import until
from ..support.calls import bash, read, write
from .lab import button, expect, log, send


def approval(view, tool):
    return view.get_by_role("group", name=f"Allow {tool}?")


def test_clicks_approve_only_what_was_seen(lab, model):
    view, folder = log(lab.chat), lab.path.parent
    model.reply(bash("touch first"), bash("touch other"))
    send(lab.chat, "Do it")
    expect(approval(view, "bash")).to_contain_text("touch first")
    button(view, "Allow once").dblclick(delay=150)
    expect(approval(view, "bash")).to_contain_text("touch other")
    expect(button(view, "Allow once")).to_be_enabled()
    # However late the second click of a double click comes, it is not for this one.
    button(view, "Allow once").dispatch_event("click", {"detail": 2})

    view.get_by_label("Reason to reject").fill("One is enough")
    lab.page.keyboard.press("Enter")
    model.request("Their reason: One is enough")
    assert [(folder / name).exists() for name in ("first", "other")] == [True, False]


def test_an_approval_outlives_a_reload_and_can_last_for_the_turn(lab, model):
    folder = lab.path.parent
    (folder / "notes.txt").write_text("old\n")
    model.reply(read("notes.txt"), write("notes.txt", "new\n"), write("more.txt"), bash("exit 3"))
    send(lab.chat, "Do it")
    expect(approval(log(lab.chat), "write").locator("del")).to_have_text("-old")
    lab.reload()
    view = log(lab.chat)
    button(approval(view, "write"), "Allow for this turn").click()
    until((folder / "more.txt").exists)
    button(approval(view, "bash"), "Allow once").click()
    expect(view.locator(".dsh-state")).to_have_text(["failed"])


def test_a_change_to_a_cell_keeps_its_secret_and_a_failed_run_looks_failed(open_lab, model):
    lab = open_lab("%load_ext dsh_aside_jupyter", 'password = "Tr0ub4dor-and-3"\nrate = 1', "%dsh")
    chat = lab.run(0, 1, 2)
    change = {"cell": "In[2]", "old_text": '"[masked]"\nrate = 1', "new_text": '"[masked]"\n1 / 0'}
    model.reply(
        ToolCall("notebook_edit_cell", change),
        ToolCall("notebook_insert_cell", {"source": "rate"}),
        ToolCall("notebook_run_cell", {"cell": "In[2]"}),
    )
    send(chat, "Do it")
    view = log(chat)
    button(approval(view, "notebook_edit_cell"), "Allow for this turn").click()
    button(approval(view, "notebook_run_cell"), "Allow once").click()
    expect(view.locator(".dsh-state")).to_have_text(["failed"])
    assert lab.sources()[1] == 'password = "Tr0ub4dor-and-3"\n1 / 0'
    assert lab.sources()[-1] == "rate"
    assert "Tr0ub4dor" not in model.request("ZeroDivisionError")
