"""Messages from the browser are validated, and reach only this notebook's conversations."""

import functools

import pytest

from dsh_aside_jupyter.testing import ToolCall

from .support import until
from .support.pages import Page


@pytest.fixture
def act(start_kernel):
    """Sends an action to a `%dsh` output as the page would, and returns its outcome."""
    kernel = start_kernel(batch=False)
    kernel.run("%dsh --wait hello")
    act = functools.partial(Page(kernel).act)
    act.kernel = kernel
    return act


def test_a_page_cannot_name_another_notebooks_conversations(act, start_kernel, model):
    other = start_kernel("other.ipynb")
    other.run("%dsh PRIVATE\naside = dsh.current_session().aside(); aside.ask('PRIVATE').result()")
    chat, aside = other.value("(dsh.current_session().id, aside.id)")
    assert chat not in str(act("list_chats"))
    for kind, arguments in [
        ("resume_chat", {"chat": chat}),
        ("send", {"pane": chat, "text": "x", "request": "r"}),
        ("export", {"pane": aside}),
        ("open_aside", {"aside": aside}),
        ("rename_aside", {"aside": aside, "title": "x"}),
        ("remove_aside", {"aside": aside}),
        ("restore_aside", {"aside": aside}),
        ("open_draft", {"nonce": aside, "anchor": {}}),
        ("decide", {"pane": "root", "interaction": "any", "allow": True}),
    ]:
        assert "error" in act(kind, **arguments), kind

    assert act("open_draft", nonce=aside[-32:], anchor={}) == {"value": None}
    assert "PRIVATE" not in str(act.kernel.drain())


def test_malformed_and_repeated_actions(act, model):
    for content in ({}, {"to": 1}, {"to": "nope", "action": {}}, {"notebook": 3}, {"reply": "x"}):
        act.kernel.control(content)
    assert "different versions" in act("__init__")["error"]
    assert act("add_provider", provider="openai", key=["sk-SECRET"]) == {
        "error": "Invalid key: Input should be a valid string."
    }
    html = [{"mediaType": "text/html"}]
    assert "Invalid images" in act("send", pane="root", text="x", request="r", images=html)["error"]
    assert "limit is 500,000" in act("send", pane="root", text="x" * 500_001, request="r")["error"]

    for action_id in ("same", "same", "another"):
        act("send", id=action_id, pane="root", text="only once", request="request")
    until(lambda: act.kernel.value("dsh.current_session().status") == "idle")
    assert sum("only once" in request.tail for request in model.requests) == 1


def test_half_an_emoji_in_a_tool_result_stops_no_frame(act, model, tmp_path):
    # DSH cuts a line at 2,000 UTF-16 units.
    (tmp_path / "wide.txt").write_text("x" * 1999 + "😀 more", encoding="utf-8")
    model.reply(ToolCall("read", {"file_path": "wide.txt"}))
    act.kernel.run("%dsh --wait read it")
    act("stop", pane="root")
    assert "xxx?" in str(act.kernel.drain())
    assert "UnicodeEncodeError" not in str(act.kernel.messages)


def test_a_skill_is_completed_and_sent_as_a_prompt(tmp_path, request, model):
    skill = tmp_path / ".dsh/skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidy things\n---\nTHE-SKILL\n")
    act = request.getfixturevalue("act")
    completed = act("complete", pane="root", word="/ti")["value"]
    assert completed == [{"text": "/tidy", "detail": "Tidy things"}]
    act("send", pane="root", text="/tidy this", request="one")
    assert "THE-SKILL" in model.request("/tidy this")
    assert "no command /tidi" in act("send", pane="root", text="/tidi this", request="two")["error"]
