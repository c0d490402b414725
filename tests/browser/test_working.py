"""Approvals, the queue, completion, chats, keys and the first run."""

import contextlib

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Gate, ToolCall

from ..support import until
from .lab import LOAD, Lab, Server, button, card, chat, composer, expect, log, send


def test_approvals_questions_and_the_queue(lab, model):
    view, made = log(lab.chat), lab.path.parent / "a.txt"
    write = {"file_path": "a.txt", "content": "hello"}
    question = {
        "id": "q",
        "question": "Which average?",
        "options": [{"label": "mean"}, {"label": "median"}],
    }
    model.reply(
        ToolCall("write", write),
        ToolCall("write", write),
        ToolCall("ask_user_question", {"questions": [question]}),
    )
    send(lab.chat, "Write it")
    expect(view.get_by_role("group", name="Allow write?").locator("ins")).to_have_text("+hello")
    button(view, "Reject").click()
    expect(view).to_contain_text("refused")
    assert not made.exists()
    button(view, "Allow once").click()
    view.get_by_label("median").check()
    assert made.read_text() == "hello"

    model.reply(gate := Gate(), "Working on it.")
    button(view, "Answer").click()
    assert '"selected":["median"]' in model.request("median").tail
    for text in ("WITHDRAWN", "STEERS", "WAITS"):
        send(lab.chat, text)
        expect(view.get_by_role("article").filter(has_text=text)).to_contain_text("Queued")
    button(view, "Withdraw").first.click()
    expect(composer(lab.chat)).to_have_value("WITHDRAWN")
    button(view, "Send now").first.click()
    expect(view.get_by_role("article").filter(has_text="STEERS")).to_contain_text("next step")
    expect(view).to_contain_text("Which average? → median")
    gate.open()
    assert "WAITS" not in model.request("STEERS")
    assert "WITHDRAWN" not in model.request("WAITS")
    expect(button(lab.chat, "Stop")).to_have_count(0)
    assert view.locator(".dsh-bubble").all_text_contents() == ["Write it", "STEERS", "WAITS"]
    expect(lab.chat).to_contain_text("% cached · context")

    model.reply(ToolCall("web_fetch", {"url": model.url}))
    model.reply("Not fetched.")
    lab.set_source(2, "%dsh --wait Fetch it")
    waiting = lab.run(2, wait=False)
    expect(view).to_contain_text("Answer it in the box under the cell")
    expect(button(lab.page, "Allow once").or_(button(lab.page, "Stop"))).to_have_count(0)
    waiting.locator(".jp-Stdin-input").press("Enter")
    expect(view).to_contain_text("Not fetched.")


def test_completion_context_and_keys(open_lab, model):
    lab = open_lab(LOAD, "sales = [1, 2]", "%dsh", "")
    (lab.path.parent / "salaries.csv").touch()
    view = lab.run(0, 1, 2)
    box, keys, options = (
        composer(view),
        lab.page.keyboard,
        view.get_by_role("listbox").get_by_role("option"),
    )
    box.press_sequentially("see @sal")
    expect(options).to_have_text(["@sales list, length 2", "@salaries.csv"])
    keys.press("Enter"), keys.type("@In")
    expect(options).to_have_text(["@In[2] sales = [1, 2]"])
    keys.press("Tab")
    expect(box).to_have_value("see @sales @In[2] ")

    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    lab.page.wait_for_timeout(200)
    assert not model.requests
    keys.press("Enter")
    expect(log(view)).to_contain_text("Scripted reply.")
    view.get_by_text("Context sent").click()
    sent = model.requests[0].messages[0]["content"][0]["text"]
    until(lambda: view.locator("details pre").all_text_contents() == [sent])
    view.get_by_label("Notebook context").uncheck()
    chat(view, model, "and @sales again", "Fine.")
    assert "notebook-context" not in model.requests[-1].tail

    box.press_sequentially("/co")
    expect(options).to_have_text(["/compact Compact older conversation history"])
    box.fill("")
    box.press_sequentially("@sala")
    expect(options).to_have_text(["@salaries.csv"])
    box.fill("")

    before = lab.sources()
    button(view, "Ask about the whole answer").first.click()
    for focused in (log(view), button(view, "Close"), view.get_by_role("complementary")):
        focused.focus()
        keys.type("abdd")
    button(view, "Close").click()
    box.press("Shift+Enter")
    assert lab.sources() == before
    assert lab.notebook("return panel.content.widgets[2].model.executionCount") == 3
    keys.press("Control+s")
    until(lambda: '"execution_count": 3' in lab.path.read_text())


def test_chats_and_two_views(open_lab, model, session):
    session.ask("elsewhere").result()
    session.rename("Another folder's chat")
    lab = open_lab(LOAD, "%dsh", "%dsh", "%dsh One turn", height=1600)
    first, second = lab.run(0, 1), lab.run(2)
    chat(first, model, "About sales", "Up.")
    expect(log(second)).to_contain_text("Up.")
    excerpt = lab.run(3)
    expect(log(first)).to_contain_text("One turn")
    expect(log(excerpt)).not_to_contain_text("About sales")
    button(excerpt, "Show the whole chat").click()
    expect(log(excerpt)).to_contain_text("About sales")

    button(first, model.title).click()
    first.get_by_label("Title").fill("Sales")
    button(first, "Save").click()
    expect(button(second, "Sales")).to_be_visible()
    [ours] = [each for each in dsh.connect().sessions() if each.title == "Sales"]
    ours.ask("From another client").result()
    expect(log(first)).to_contain_text("From another client")
    with lab.page.expect_download() as download:
        button(first, "Export").click()
    assert download.value.path().read_text().startswith("# Sales\n\n> **You:** About sales")

    button(first, "Chats").click()
    button(first.get_by_role("region", name="Chats"), "New chat").click()
    expect(log(second)).not_to_contain_text("Up.")
    chat(first, model, "About costs", "Down.")
    button(first, "Chats").click()
    listed = (
        first.get_by_role("region", name="Chats")
        .get_by_role("button")
        .filter(has=lab.page.locator("time"))
    )
    expect(listed).to_have_count(2)
    first.get_by_label("Filter by title").fill("sal")
    listed.click()
    expect(log(second)).to_contain_text("Up.")


def test_the_first_run(browser, own_home, model, tmp_path):
    with contextlib.closing(Server(tmp_path, DEEPSEEK_API_KEY="")) as server:
        lab = Lab(
            browser, server, server.write([LOAD, "%btw Is anyone there?", "%dsh"]), height=1400
        )
        btw = card(lab.run(0, 1))
        button(btw, "Start the offline demo").click()
        expect(btw).to_contain_text("Scripted demo reply.")
        view = lab.run(2)
        button(view, "Chats").click()
        button(view.get_by_role("region", name="Chats"), "New chat").click()
        expect(view).to_contain_text("Choose a model to begin")

        button(view, "Start the offline demo").click()
        send(view, "Hello")
        expect(log(view)).to_contain_text("Scripted demo reply.")
        button(view, "Stop").click()

        def find_models():
            button(view, "Providers").click()
            view.get_by_label("OpenAI-compatible server").fill(model.url)
            button(view, "Find models").click()

        find_models()
        button(view, "tiny").click()
        button(view, "Use this model").click()
        expect(view.get_by_role("region", name="Providers")).to_have_count(0)
        chat(view, model, "Small?", "Yes.")
        assert (model.requests[-1].model, model.requests[-1].body["max_tokens"]) == ("tiny", 2048)

        find_models()
        button(view, "roomy").click()
        button(view, "Use this model").click()
        expect(view.get_by_role("region", name="Providers")).to_have_count(0)
        chat(view, model, "Local?", "Yes.")
        assert model.requests[-1].model == "roomy"
        lab.set_source(0, "from PIL import Image\nImage.new('L', (8, 8))")
        lab.run(0)
        send(view, "What is in @In[4] ?")
        expect(log(view)).to_contain_text("This model cannot see images")

        button(view, "Providers").click()
        expect(view.get_by_role("region", name="Providers")).to_contain_text("tiny, roomy")
        view.get_by_label("DeepSeek API key").fill("sk-pasted-into-the-card")
        button(view, "Save key").click()
        view.get_by_label("Model", exact=True).select_option(label="DeepSeek-V4-Pro")
        chat(view, model, "Hosted?", "Yes.")
        assert model.requests[-1].key == "sk-pasted-into-the-card"
        assert "sk-pasted" not in str(lab.save())

        lab.set_source(0, "%env DEEPSEEK_API_KEY=another-key\n%dsh")
        button(lab.run(0), "Store it in the Host").click()
        expect(button(lab.page, "Store it in the Host")).to_have_count(0)
        chat(view, model, "Which key?", "That one.")
        assert model.requests[-1].key == "another-key"

        button(view, "Providers").click()
        button(view, f"Remove {model.url.removeprefix('http://')}").click()
        expect(view.get_by_label("Model", exact=True)).not_to_contain_text("roomy")
        lab.close()
