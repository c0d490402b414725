"""The sidebar, in JupyterLab and in Notebook 7."""

import shutil
import sys

import pytest

from dsh_aside_jupyter.testing import Gate, Text, ToolCall

from ..support import until
from .lab import LOAD, Lab, button, card, chat, composer, drawer, expect, log, send, side_panel


def rename(lab, name):
    new = lab.path.parent / name
    new.parent.mkdir(exist_ok=True)
    paths = [path.relative_to(lab.server.root).as_posix() for path in (lab.path, new)]
    lab.page.evaluate("paths => jupyterapp.serviceManager.contents.rename(...paths)", paths)
    lab.path = new


def open_document(lab, path):
    lab.command("docmanager:open", {"path": path.relative_to(lab.server.root).as_posix()})
    lab.path = path
    lab.wait_for_kernel()


def test_until_it_is_opened_it_starts_nothing_and_changes_nothing(open_lab, own_home, model):
    imported = "import sys; print({'pydantic', 'httpx'} & set(sys.modules), len(In))"
    lab = open_lab(f"%env DSH_HOME={own_home.path}", imported)
    expect(lab.run(0, 1)).to_contain_text("set() 3")
    assert set(lab.save().metadata) == {"kernelspec", "language_info"}
    assert not own_home.path.exists()
    chat(lab.open_sidebar(), model, "Hello", "With no set-up cell.")
    assert "In[2]" in model.requests[0]

    model.reply("Seen", gate := Gate(), Text(" unseen" * 50, delay=0.01), end := Gate())
    send(lab.sidebar, "Go on")
    expect(lab.sidebar).to_contain_text("Seen")
    lab.command("dsh-aside:toggle")
    lab.page.wait_for_timeout(200)
    gate.open()
    until(lambda: lab.page.wait_for_timeout(100) or end.reached.is_set())
    assert "unseen" not in lab.sidebar.text_content(), "tokens are not drawn while it is hidden"
    expect(lab.open_sidebar()).to_contain_text(" unseen" * 50)


def test_it_follows_the_notebook_through_reloads_restarts_moves_and_copies(open_lab, model):
    lab = open_lab("")
    sidebar = lab.open_sidebar()
    chat(sidebar, model, "First", "ORIGINAL-CHAT")
    lab.reload()
    expect(log(sidebar)).to_contain_text("ORIGINAL-CHAT")

    old = lab.path
    rename(lab, "moved/renamed.ipynb")
    model.reply(ToolCall("read", {"file_path": "renamed.ipynb"}))
    lab.page.wait_for_timeout(500)
    send(sidebar, "Read it")
    assert model.request("This is the open notebook")
    assert "The notebook is renamed.ipynb." in model.request("Read it").tail
    lab.restart_kernel()
    expect(log(sidebar)).to_contain_text("ORIGINAL-CHAT")
    lab.save()

    renamed = lab.path
    open_document(lab, shutil.copy(renamed, old))
    expect(log(sidebar)).to_contain_text("Ask about this notebook")
    chat(sidebar, model, "Second", "COPY-CHAT")
    assert "ORIGINAL-CHAT" not in model.requests[-1]
    open_document(lab, renamed)
    expect(log(sidebar)).to_contain_text("ORIGINAL-CHAT")
    expect(log(sidebar)).not_to_contain_text("COPY-CHAT")

    lab.save()
    lab.notebook("await panel.sessionContext.shutdown()")
    expect(sidebar).to_contain_text("This notebook has no kernel")
    lab.notebook("panel.dispose()")
    open_document(lab, renamed.rename(renamed.with_name("moved while closed.ipynb")))
    expect(log(sidebar)).to_contain_text("ORIGINAL-CHAT")


OTHER_LANGUAGE = """
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel
class Echo(Kernel):
    implementation, implementation_version, banner = "echo", "1", ""
    language_info = {"name": "text"}
IPKernelApp.launch_instance(kernel_class=Echo)
"""
WITHOUT_THE_PACKAGE = """
import sys
from ipykernel.kernelapp import IPKernelApp
sys.modules["dsh_aside_jupyter"] = None
IPKernelApp.launch_instance()
"""


def test_a_kernel_that_cannot_serve_it_gets_the_fix(open_lab, server):
    for name, code in {"echo": OTHER_LANGUAGE, "bare": WITHOUT_THE_PACKAGE}.items():
        server.add_kernel(name, [sys.executable, "-c", code, "-f", "{connection_file}"])
    lab = open_lab("", kernel="echo")
    expect(lab.open_sidebar()).to_contain_text("DSH needs an IPython kernel")
    lab.notebook("await panel.sessionContext.changeKernel({name: 'bare'})")
    expect(lab.sidebar).to_contain_text("does not have the dsh-aside-jupyter package. Install it")
    lab.notebook("await panel.sessionContext.changeKernel({name: 'python3'})")
    expect(composer(lab.sidebar)).to_be_visible()


LONG_CELL = """
import ipykernel, matplotlib.pyplot as plt
plt.plot([1, 2])
print("started on", ipykernel.version_info[0])
try:
    while True:
        pass
except KeyboardInterrupt:
    print("interrupted with", len(plt.get_fignums()), "figure")
"""


@pytest.mark.parametrize(("kernel", "version"), [("python3", 7), ("older", 6)])
def test_everything_works_while_a_cell_runs(open_lab, model, kernel, version):
    lab = open_lab(LOAD, LONG_CELL, "%dsh", kernel=kernel, height=1300)
    inline = lab.run(0, 2)
    cell = lab.run(1, wait=False)
    expect(cell).to_contain_text(f"started on {version}")
    lab.notebook(
        "window.seen = []; panel.sessionContext.statusChanged.connect((_, s) => seen.push(s))"
    )
    sidebar = lab.open_sidebar()

    model.reply(ToolCall("notebook_list_variables"), ToolCall("web_fetch", {"url": model.url}))
    model.reply("Some words", Gate())
    send(sidebar, "What is running?")
    button(sidebar, "Reject").click()
    expect(log(inline)).to_contain_text("Some words")
    assert "running now" in model.requests[0].tail
    assert "plt: module" in model.requests[1].tail
    button(inline, "Stop").click()
    expect(log(inline)).to_contain_text("Stopped.")
    lab.select(log(inline), "words")
    button(inline, "Ask about this").click()
    chat(drawer(inline), model, "Which?", "Those.")

    assert lab.page.evaluate("seen") == []
    kernels = lab.page.request.get(f"{lab.server.url}api/kernels?token=test").json()
    assert [each["execution_state"] for each in kernels] == ["busy"]
    lab.command("notebook:interrupt-kernel")
    expect(cell).to_contain_text("interrupted with 1 figure")
    expect(cell.locator("img")).to_have_count(1)

    lab.run(1, wait=False)
    lab.wait_for_kernel("busy")
    lab.save()
    lab.page.reload()
    send(sidebar, "/btw after a reload?")
    expect(card(sidebar)).to_contain_text("Scripted reply.")


def test_notebook_7(browser, server, model):
    lab = Lab(
        browser,
        server,
        server.write([LOAD, "%btw why?", "%side And this?", "1 / 0"]),
        app="notebook",
    )
    button(lab.page, "DSH").click()
    chat(lab.sidebar, model, "Hello", "In Notebook 7.")
    expect(card(lab.run(0, 1))).to_contain_text("Scripted reply.")
    assert "In Notebook 7." in model.request("why?")
    lab.run(2)
    expect(log(side_panel(lab.sidebar))).to_contain_text("Scripted reply.")
    button(lab.run(3), "Explain").click()
    expect(log(drawer(lab.sidebar))).to_contain_text("Scripted reply.")
    button(lab.page, "DSH").click()
    expect(lab.sidebar).to_be_hidden()
    until(lambda: len(model.requests) == 4)
    lab.close()
