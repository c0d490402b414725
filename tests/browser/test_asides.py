"""Select-to-ask, the drawer and the rail."""

from dsh_aside_jupyter.testing import Gate, Text

from ..support import until
from .lab import LOAD, button, chat, composer, drawer, expect, log, send


def rail(within):
    return within.get_by_role("navigation", name="Asides").get_by_role("button")


def quote_of(model, question):
    return model.request(question).tail.partition("<quote>\n")[2].partition("\n</quote>")[0]


def ask_about(lab, model, text, question, occurrence=0):
    lab.select(log(lab.chat), text, occurrence)
    button(lab.chat, "Ask about this").click()
    chat(drawer(lab.chat), model, question, "Because.")


def test_a_draft_leaves_nothing_and_a_double_click_makes_one_child(lab, model, home):
    chat(lab.chat, model, "How did it go?", "😀 loss fell; loss fell; loss rose")
    sessions = home.session_ids()
    for _ in range(5):
        lab.select(log(lab.chat), "loss", 1)
        button(lab.chat, "Ask about this").click()
        expect(drawer(lab.chat).locator("blockquote")).to_have_text("loss")
        expect(composer(drawer(lab.chat))).to_be_focused()
        button(drawer(lab.chat), "Close").click()
    expect(drawer(lab.chat)).to_have_count(0)
    until(lambda: not lab.highlights())
    assert home.session_ids() == sessions

    lab.select(log(lab.chat), "loss", 1)
    button(lab.chat, "Ask about this").click()
    aside = drawer(lab.chat)
    expect(aside.get_by_text("read-only")).to_be_visible()
    aside.get_by_label("Model").select_option(label="DeepSeek-V4-Pro")
    aside.get_by_label("Reasoning effort").select_option("low")
    composer(aside).fill("Why twice?")
    composer(aside).evaluate("box => box.dataset.same = 'yes'")
    button(aside, "Send").dblclick()
    expect(log(aside)).to_contain_text("Scripted reply.")
    expect(composer(aside)).to_have_attribute("data-same", "yes")
    assert len(home.session_ids() - sessions) == 1
    assert [(r.model, r.body["output_config"]["effort"]) for r in model.requests[1:]] == [
        ("deepseek-v4-pro", "low")
    ]
    expect(lab.chat.get_by_label("Model").first).to_have_value("deepseek-official/deepseek-flash")

    lab.reload()
    expect(log(aside)).to_contain_text("Scripted reply.")
    script = (
        "[...CSS.highlights.get('dsh-aside-open') ?? []].map(r => [r.startOffset, r.endOffset])"
    )
    until(lambda: lab.page.evaluate(script) == [[14, 18]])

    button(aside, "Close").click()
    lab.page.mouse.click(
        *lab.page.evaluate(
            """() => { const box = [...CSS.highlights.get('dsh-aside')][0].getBoundingClientRect();
        return [box.left + 5, box.top + 5] }"""
        )
    )
    expect(rail(lab.chat)).to_have_attribute("aria-current", "true")
    send(aside, "/permission danger-full-access")
    expect(lab.chat).to_contain_text("/permission does not run in an aside")
    expect(composer(aside)).to_have_value("/permission danger-full-access")
    send(aside, "/model deepseek-flash")
    expect(aside.get_by_label("Model")).to_have_value("deepseek-official/deepseek-flash")
    with lab.page.expect_download() as download:
        send(aside, "/export")
    assert "Why twice?" in download.value.path().read_text()

    button(aside, "Rename").click()
    aside.get_by_label("Title").fill("The repeat")
    aside.get_by_label("Title").press("Enter")
    expect(rail(lab.chat)).to_contain_text("The repeat")
    expect(rail(lab.chat).locator("time")).to_be_visible()
    button(aside, "Remove").click()
    expect(lab.chat).to_contain_text("DSH keeps its log")
    expect(rail(lab.chat)).to_have_count(0)
    until(lambda: lab.highlights() == lab.highlights("dsh-aside-open") == [])
    button(lab.chat, "Undo").click()
    expect(rail(lab.chat)).to_contain_text("The repeat")


def test_prose_formulas_code_and_tables_by_mouse_and_by_keyboard(lab, model):
    answer = (
        "First line  \nsecond **bold** $x^2$ end.\n\n```python\nrows.mean()\n```\n\n"
        "| a | b |\n|-|-|\n| left | right |"
    )
    chat(lab.chat, model, "Show me", answer)
    ask_about(lab, model, "linesecond bold x2x^2x2 end", "one?")
    assert quote_of(model, "one?") == "line\nsecond bold $x^2$ end"
    ask_about(lab, model, "rows.mean", "two?")
    ask_about(lab, model, "leftright", "three?")
    assert (quote_of(model, "two?"), quote_of(model, "three?")) == ("rows.mean", "left | right")
    button(drawer(lab.chat), "Close").click()

    keys = lab.page.keyboard
    lab.chat.locator("[data-answer]").focus()
    keys.press("ArrowRight"), keys.press("Shift+ArrowRight")
    expect(button(lab.chat, "Ask about this")).to_be_visible()
    keys.press("Tab"), keys.press("Enter")
    expect(composer(drawer(lab.chat))).to_be_focused()
    keys.type("four?"), keys.press("Enter")
    assert quote_of(model, "four?") == "First line"
    expect(composer(drawer(lab.chat))).to_have_value("")
    keys.press("Escape")
    expect(composer(lab.chat)).to_be_focused()

    button(lab.chat, "Ask about the whole answer").press("Enter")
    chat(drawer(lab.chat), model, "five?", "All of it.")
    assert quote_of(model, "five?") == answer
    expect(button(lab.chat, "Open aside: five?")).to_be_visible()


def test_a_selection_survives_a_later_answer_streaming(lab, model):
    chat(lab.chat, model, "First", "A settled answer.")
    model.reply(gate := Gate(), Text("More text.\n\n" * 80, delay=0.005))
    send(lab.chat, "Second")
    assert gate.reached.wait(20)
    lab.select(log(lab.chat), "settled")
    gate.open()
    expect(button(lab.chat, "Stop")).to_have_count(0)
    expect(button(lab.chat, "Ask about this")).to_be_in_viewport()
    assert lab.page.evaluate("getSelection().toString()") == "settled"
    assert log(lab.chat).evaluate("log => log.scrollTop") == 0


LONG_CHAT = """
import dsh_aside_jupyter as dsh
session = dsh.current_session()
session.ask("first").result()
session.aside("oldest words").ask("About the start?").result()
session.aside("in no answer").ask("About nothing?").result()
[session.ask(f"filler {n}") for n in range(60)][-1].result()
"""


def test_the_rail_loads_older_history_and_centres_the_passage(open_lab, model):
    model.reply("The **oldest words** of all.", when="first")
    lab = open_lab(LONG_CHAT, LOAD, "%dsh")
    lab.run(0)
    lab.restart_kernel()
    view = lab.run(1, 2)
    expect(log(view)).to_contain_text("filler 59")
    expect(log(view)).not_to_contain_text("filler 30")
    log(view).hover()
    until(lambda: lab.page.mouse.wheel(0, -3000) or "filler 30" in log(view).inner_text())
    expect(log(view)).not_to_contain_text("oldest words")
    expect(log(view).get_by_text("filler 59")).not_to_be_in_viewport()

    expect(rail(view).last).to_contain_text("unanchored")
    rail(view).first.click()
    expect(log(view).get_by_text("oldest words")).to_be_in_viewport()
    until(lambda: lab.highlights("dsh-aside-open") == ["oldest words"])


def test_without_the_highlight_api_the_message_is_marked(open_lab, model):
    lab = open_lab(
        LOAD, "%dsh", init="Object.defineProperty(CSS, 'highlights', {value: undefined})"
    )
    lab.chat = lab.run(0, 1)
    chat(lab.chat, model, "Hello", "Some words.")
    ask_about(lab, model, "words", "Which?")
    button(drawer(lab.chat), "Close").click()
    button(lab.chat, "Open aside: Which?").click()
    expect(log(drawer(lab.chat))).to_contain_text("Because.")
