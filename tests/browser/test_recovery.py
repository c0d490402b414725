"""Reloads, restarts, lost messages, and the saved notebook."""

import json

import httpx
import nbconvert

from dsh_aside_jupyter.testing import Gate, Text, ToolCall

from ..support import until
from ..support.hosts import KEY
from .lab import LOAD, WITHHOLD_KERNEL, button, card, chat, composer, expect, log, send

SAVE_WIDGET_STATE = "@jupyter-widgets/jupyterlab-manager:saveWidgetState"


def test_a_reload_in_mid_answer_then_a_restart(open_lab, model):
    lab = open_lab(LOAD, "%dsh", "%btw why?", "%dsh One turn", height=1500)
    view = lab.run(0, 1)
    chat(view, model, "First", "Some words.")
    lab.select(log(view), "words")
    button(view, "Ask about this").click()
    chat(view.get_by_role("complementary"), model, "Which?", "Those.")
    button(view, "Close").click()
    model.reply("BTW half", btw_gate := Gate(), " and whole.", when="why?")
    expect(card(lab.run(2))).to_contain_text("BTW half")
    model.reply("Main half", gate := Gate(), " and whole.", when="One turn")
    lab.run(3)
    expect(log(view)).to_contain_text("Main half")
    composer(view).fill("an unsent draft")

    lab.reload()
    expect(log(view)).to_contain_text("Main half")
    gate.open(), btw_gate.open()
    expect(log(view).get_by_text("Main half and whole.")).to_have_count(1)
    expect(composer(view)).to_have_value("an unsent draft")
    lab.page.wait_for_function("CSS.highlights.get('dsh-aside')?.size == 1")
    until(lambda: "BTW half and whole." in str(lab.save()))

    lab.restart_kernel()
    for _ in range(2):
        expect(lab.cell(2)).to_contain_text("BTW half and whole.")
        expect(lab.cell(3)).to_contain_text("Main half and whole.")
        expect(view).to_contain_text("Not connected to the kernel")
        expect(lab.page.locator(".dsh")).to_have_count(0)
        expect(lab.page.locator(".jp-Notebook")).not_to_contain_text("model not found")
        lab.reload()
    html, _ = nbconvert.HTMLExporter().from_filename(lab.path)
    assert "<p>BTW half and whole.</p>" in html
    assert "<p>Main half and whole.</p>" in html
    expect(composer(lab.run(0, 1))).to_have_value("an unsent draft")


DROP_FRAMES = """
const kernel = panel.sessionContext.session.kernel;
const handle = kernel._handleMessage.bind(kernel);
let count = 0;
kernel._handleMessage = async message => {
  const ops = message.content.frame?.ops;
  const isLast = ops?.some(op => op[2]?.status === 'idle');
  // As the server does beside a noisy cell: the last frame, and everything for a while after it.
  if (isLast && !window.deafUntil) window.deafUntil = Date.now() + 2000;
  if (Date.now() < window.deafUntil) return;
  if (!ops || message.content.frame.reset || (++count % 3 && !isLast)) return handle(message);
  window.dropped = (window.dropped ?? 0) + 1;
};
"""


def test_frames_to_the_browser_are_dropped(lab, model):
    lab.notebook(DROP_FRAMES)
    text = " ".join(map(str, range(300)))
    chat(lab.chat, model, "Count", Text(text, delay=0.01))
    expect(log(lab.chat).locator("[data-answer]")).to_have_text(text)
    assert lab.page.evaluate("window.dropped") > 3
    assert len(model.requests) == 1


def test_the_host_is_killed_under_the_interface(open_lab, own_home, model):
    lab = open_lab(f"%env DSH_HOME={own_home.path}\n{LOAD}", "%dsh")
    view = lab.run(0, 1)
    model.reply("half", Gate())
    send(view, "Hello")
    expect(log(view)).to_contain_text("half")
    composer(view).fill("my draft")
    own_home.kill_host()
    expect(log(view).get_by_role("alert")).to_contain_text("The Host ended before")
    button(view, "Retry").click()
    expect(log(view)).to_contain_text("Scripted reply.")
    own_home.stop_host()
    expect(log(view)).to_contain_text("The Host was stopped")
    expect(composer(view)).to_have_value("my draft")
    chat(view, model, "Again", "Back.")
    expect(log(view)).not_to_contain_text("The Host was stopped")


def test_saved_widget_state_has_one_bundle_and_no_secret(open_lab, home):
    cells = [f"%btw question {n}" for n in range(25)]
    wrong_token = "import os\nos.environ['DSH_ASIDE_URL'] = open('url').read()\n%dsh hello"
    lab = open_lab(LOAD, *cells, wrong_token, on="server_without_extension")
    lab.run(0, 1)
    expect(card(lab.cell(1))).to_contain_text("Scripted reply.")
    [host] = home.hosts()
    (lab.path.parent / "url").write_text(f"{host.base}/?token=WRONG-TOKEN")
    lab.command(SAVE_WIDGET_STATE)
    one = len(json.dumps(lab.save()))
    expect(lab.run(*range(2, 27))).to_contain_text("rejected the token")
    saved = until(lambda: (text := json.dumps(lab.save())).count("Scripted reply.") >= 75 and text)
    lab.command(SAVE_WIDGET_STATE)
    assert one > 500_000
    assert len(saved) - one < 25 * 3000
    assert not any(secret in saved for secret in ("WRONG-TOKEN", host.token, KEY))


def test_with_only_comms_a_question_waits_for_the_kernel_and_is_sent_once(open_lab, model):
    busy = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)"
    lab = open_lab(f"{LOAD}\n{WITHHOLD_KERNEL}", "%dsh", busy, on="server_without_extension")
    view = lab.run(0, 1)
    expect(composer(view)).to_be_visible()
    lab.run(2, wait=False)
    lab.wait_for_kernel("busy")
    model.reply("```python\nx = 1\n```")
    send(view, "Are you there?")
    expect(view).to_contain_text("Waiting for the kernel")
    expect(composer(view)).to_have_value("Are you there?")
    composer(view).press("Enter")
    (lab.path.parent / "go").touch()
    button(view, "Insert as cell").click()
    expect(view).to_contain_text("cannot insert cells, so the code was copied")
    assert (lab.clipboard(), len(model.requests)) == ("x = 1", 1)


# A kernel says this before its clients have subscribed again, so they often miss it.
MISS_THE_START = """
const kernel = panel.sessionContext.session.kernel;
const handle = kernel._handleMessage.bind(kernel);
kernel._handleMessage = async message =>
  message.content.execution_state == 'starting' || handle(message);
"""


def test_the_kernel_is_killed_under_the_sidebar(open_lab, model):
    lab = open_lab("import os; os._exit(1)")
    sidebar = lab.open_sidebar()
    model.reply("First half", gate := Gate(), ToolCall("web_fetch", {"url": model.url}))
    send(sidebar, "Hello")
    expect(log(sidebar)).to_contain_text("First half")
    composer(sidebar).fill("my draft")
    lab.run(0, wait=False)
    lab.page.get_by_role("dialog").get_by_role("button").click()
    gate.open()
    button(sidebar, "Reject").click()
    expect(log(sidebar)).to_contain_text("Scripted reply.")
    expect(log(sidebar).get_by_text("First half")).to_have_count(1)
    expect(composer(sidebar)).to_have_value("my draft")

    kernel = lab.notebook("return panel.sessionContext.session.kernel.id")
    restart = f"{lab.server.url}api/kernels/{kernel}/restart?token=test"
    lab.notebook(MISS_THE_START)
    assert httpx.post(restart, trust_env=False, timeout=60).is_success
    chat(sidebar, model, "After another client's restart?", "Still here.")
    expect(log(sidebar)).to_contain_text("Still here.")

    lab.notebook("panel.sessionContext.session.kernel._clearSocket()")
    assert httpx.post(restart, trust_env=False, timeout=60).is_success
    lab.notebook("await panel.sessionContext.session.kernel.reconnect()")
    lab.page.wait_for_timeout(1000)
    chat(sidebar, model, "After one while we were offline?", "Here again.")
    expect(log(sidebar)).to_contain_text("Here again.")
