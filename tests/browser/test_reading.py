"""How answers read, and that a model's text stays text."""

import base64
import io

from PIL import Image

from dsh_aside_jupyter.testing import Fail, Gate, Reasoning, Text, ToolCall

from ..support import until
from .lab import LOAD, button, chat, composer, drawer, expect, log, send

RICH = r"""# Result

Plans cost $8 or $12, and $2k+1$ is odd. \(\mu\) 是**“均值”**。[A link](https://example.org).

\[
\sum_i x_i
\]

- [x] done
- [ ] open

| name | value |
|---|--:|
| a<br>b | 1 |

```python
def f(x):  # a comment
    return "text", 1
```
"""


def png():
    data = io.BytesIO()
    Image.new("RGB", (40, 30), "teal").save(data, "PNG")
    return data.getvalue()


def serious_findings(lab, root):
    lab.page.add_script_tag(path=root / "node_modules/axe-core/axe.min.js")
    violations = lab.page.evaluate("axe.run('.dsh').then(result => result.violations)")
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    return [
        (v["id"], node["html"][:120], node["failureSummary"])
        for v in serious
        for node in v["nodes"]
    ]


def test_markdown_maths_code_and_accessibility(lab, model, pytestconfig):
    view = log(lab.chat)
    model.reply(Reasoning("THOUGHT"), Text(RICH, delay=0.002), gate := Gate(), "\nThe end.")
    send(lab.chat, "Show me")
    expect(view.locator("pre .hljs-keyword").first).to_have_text("def")
    view.locator("h1, table").evaluate_all("blocks => blocks.forEach(each => each.mine = true)")
    gate.open()
    expect(button(lab.chat, "Stop")).to_have_count(0)
    assert view.locator("h1, table").evaluate_all("all => all.map(each => each.mine)") == [
        True,
        True,
    ]

    assert view.locator("math annotation").all_text_contents() == [
        "2k+1",
        r"\mu",
        "\n\\sum_i x_i\n",
    ]
    expect(view.locator("strong")).to_have_text("“均值”")
    assert view.get_by_role("checkbox").evaluate_all("all => all.map(each => each.checked)") == [
        True,
        False,
    ]
    expect(view.locator("td br")).to_have_count(1)
    expect(view).not_to_contain_text("THOUGHT")
    view.get_by_text("Reasoning").click()
    expect(view).to_contain_text("THOUGHT")

    code = 'def f(x):  # a comment\n    return "text", 1'
    button(view, "Copy").click()
    until(lambda: lab.clipboard() == code)
    button(view, "Insert as cell").click()
    assert lab.sources() == [LOAD, "%dsh", code, ""]
    assert lab.save().cells[2].execution_count is None

    model.reply(ToolCall("bash", {"command": "ls", "description": "list"}))
    send(lab.chat, "List")
    expect(button(view, "Allow once")).to_be_visible()
    button(view, "Ask about the whole answer").click()
    chat(drawer(lab.chat), model, "Why?", RICH)
    assert serious_findings(lab, pytestconfig.rootpath) == []
    lab.command("apputils:change-theme", {"theme": "JupyterLab Dark"})
    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)
    assert serious_findings(lab, pytestconfig.rootpath) == []
    lab.command("apputils:change-theme", {"theme": "JupyterLab Light"})

    lab.chat.locator(".dsh").evaluate("root => root.style.width = '300px'")
    overflowing = """root => [...root.querySelectorAll('button, select, textarea')].filter(each =>
        each.getBoundingClientRect().right > root.getBoundingClientRect().right).length"""
    assert lab.chat.locator(".dsh").evaluate(overflowing) == 0


def test_model_text_is_inert_live_and_saved(open_lab, model):
    lab = open_lab(LOAD, "%dsh --wait Show me")
    bait = f"{model.url}/bait"
    fetched = []
    lab.page.on("request", lambda request: "bait" in request.url and fetched.append(request.url))
    model.reply(
        f"<script>window.owned = 1</script>\n\n<img src={bait}1 onerror='window.owned = 1'>\n\n"
        f"![plot]({bait}2) ![ref][r] [click](javascript:window.owned=1)\n\n"
        f"$\\href{{{bait}3}}{{x}}$ <video poster={bait}5></video>\n\n"
        f"<div style='background: url({bait}4)'>x</div>\n\n[r]: {bait}6\n\n"
        r"At $5 a kg it is $4 more, as \(y^2\) shows."
    )
    view = lab.run(0, 1)
    expect(log(view)).to_contain_text("<script>window.owned = 1</script>")
    assert view.locator("img, script, video, a[href^=javascript]").count() == 0
    assert not fetched
    view.get_by_role("button", name="Load image from 127.0.0.1").first.click()
    until(lambda: lab.page.wait_for_timeout(20) or fetched)

    lab.restart_kernel()
    expect(view).to_contain_text("Not connected to the kernel")
    expect(view).to_contain_text("window.owned")
    expect(
        view.locator("p", has_text="At $5 a kg it is $4 more").locator("mjx-container")
    ).to_have_count(1)
    assert view.locator("img, script, video").count() == 0
    assert (fetched, lab.page.evaluate("window.owned")) == ([f"{bait}2"], None)


def test_tools_diffs_images_retries_errors_and_stops(lab, model):
    view, folder = log(lab.chat), lab.path.parent
    (folder / "a.py").write_text("x = 1\ny = 2\n")
    (folder / "a.png").write_bytes(png())
    lab.chat.get_by_label("Permission").select_option("workspace-write")
    model.reply(
        ToolCall("read", {"file_path": "a.py"}),
        ToolCall("edit", {"file_path": "a.py", "old_string": "y = 2", "new_string": "y = 3"}),
        ToolCall("read_image", {"file_path": "a.png"}),
    )
    model.reply(Fail(500, "overloaded"))
    model.reply(Fail(402, "Insufficient Balance"))
    send(lab.chat, "Change it")
    expect(view.get_by_role("alert")).to_contain_text("Add credit")
    expect(view).to_contain_text("Retried after a failure")
    expect(view).not_to_contain_text("runtime context")
    expect(view.get_by_role("img")).to_have_js_property("naturalWidth", 40)
    view.get_by_text("edit", exact=True).click()
    until(lambda: view.locator("del, ins").all_text_contents() == ["-y = 2\n", "+y = 3\n"])

    model.reply("Words to compact. " * 200, Gate())
    button(view, "Retry").click()
    expect(view).to_contain_text("Words to compact.")
    button(lab.chat, "Stop").click()
    expect(view).to_contain_text("Stopped.")
    chat(lab.chat, model, "Go on", "Fine.")
    send(lab.chat, "/compact")
    expect(view).to_contain_text("Earlier messages were compacted")

    for event, field in [
        ("ClipboardEvent('paste'", "clipboardData"),
        ("DragEvent('drop'", "dataTransfer"),
    ]:
        composer(lab.chat).evaluate(
            f"""(box, data) => {{
              const transfer = new DataTransfer();
              const bytes = Uint8Array.from(atob(data), c => c.charCodeAt(0));
              transfer.items.add(new File([bytes], 'a.png', {{type: 'image/png'}}));
              box.dispatchEvent(new {event}, {{{field}: transfer, bubbles: true}}));
            }}""",
            base64.b64encode(png()).decode(),
        )
        expect(button(lab.chat, "Remove image").last).to_be_visible()
    expect(button(lab.chat, "Remove image")).to_have_count(2)
    chat(lab.chat, model, "What is this?", "Teal.")
    assert [b["type"] for b in model.requests[-1].messages[-1]["content"]].count("image") == 2
    expect(view.get_by_role("img")).to_have_count(3)


def test_files_that_the_agent_names_open_at_their_line(open_lab, model, tmp_path):
    lab = open_lab("")
    folder = lab.path.parent
    for name in ("a.py", "b 100%.py", "结果.txt", "report.txt"):
        (folder / name).write_text(f"first\nsecond of {name}\nthird\n")
    (tmp_path / "outside.py").touch()
    model.reply(ToolCall("present", {"files": [{"path": "report.txt"}]}))
    model.reply(
        f"[a.py](a.py#L2-L3) [b 100%.py](<{folder}/b 100%.py#L2>) [结果.txt](./结果.txt:2)"
        f" [outside]({tmp_path}/outside.py) [above](../../a.py) [no scheme](//example.com/a.py)"
    )
    view = log(lab.open_sidebar())
    lab.sidebar.get_by_label("Tools", exact=True).select_option("standard")
    send(lab.sidebar, "Where?")
    names = ["report.txt", "a.py", "b 100%.py", "结果.txt"]
    expect(view.get_by_role("link")).to_have_text(names)
    for name in names:
        view.get_by_role("link", name=name).click()
        expect(lab.page.locator(".jp-FileEditor:visible")).to_contain_text(f"second of {name}")
        line = 0 if name == "report.txt" else 1
        lab.page.wait_for_function(
            f"jupyterapp.shell.currentWidget.content.editor?.getCursorPosition().line == {line}"
        )


def test_it_follows_new_text_unless_the_user_has_scrolled_up(lab, model):
    view = log(lab.chat)
    lines = "\n\n".join(f"Line {n}" for n in range(60))
    model.reply(lines, gate := Gate(), Text(f"\n\n{lines}\n\nThe end", delay=0.002))
    send(lab.chat, "Go")
    expect(view.get_by_text("Line 59")).to_be_in_viewport()
    view.evaluate("log => log.scrollTop = 100")
    gate.open()
    expect(button(lab.chat, "Stop")).to_have_count(0)
    assert view.evaluate("log => log.scrollTop") == 100
    button(lab.chat, "Jump to latest").click()
    expect(view.get_by_text("The end")).to_be_in_viewport()


def test_it_follows_the_front_ends_locale(open_lab):
    lab = open_lab(LOAD, "%dsh")
    lab.page.evaluate("document.documentElement.lang = 'zh-CN'")
    view = lab.run(0, 1)
    view.get_by_role("textbox", name="消息").fill("你好")
    button(view, "发送").click()
    expect(view.get_by_role("log", name="对话记录")).to_contain_text("Scripted reply.")
