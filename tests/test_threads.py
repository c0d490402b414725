"""`%btw` and `%side`: their tool loop, and what can become of them."""

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat.side.thread_turn import MAX_TOOL_ROUNDS
from dsh_aside_jupyter.testing import Gate, ToolCall

from .support import said, shares_prefix

MARKUP = '<｜DSML｜function_calls>\n<｜DSML｜invoke name="bash">'


@pytest.mark.parametrize("first", [ToolCall("read", {"file_path": "a.txt"}), MARKUP])
def test_a_btw_that_wants_a_tool_is_asked_again_without_declarations(
    session, model, tmp_path, first
):
    (tmp_path / "a.txt").write_text("FILE-TEXT")
    session.ask("Hello").result()
    model.reply(first)
    model.reply("In words.")
    assert session.btw("why?").result().text == "In words."
    _, declared, undeclared = model.requests
    assert declared.tools
    assert not undeclared.tools
    assert "FILE-TEXT" not in undeclared


def test_a_btw_that_insists_on_tools_offers_side(session, model):
    model.default = lambda _: [MARKUP]
    with pytest.raises(dsh.ModelError, match="Ask in %side"):
        session.btw("why?").result()
    assert len(model.requests) == 2


def test_tool_markup_that_is_shown_as_code_is_an_answer(session, model):
    model.reply("Qwen writes `<tool_call>` for that.")
    assert "<tool_call>" in session.btw("what is the format?").result().text


def test_the_tool_loop_is_bounded_and_still_answers(session, model):
    model.default = lambda r: [ToolCall("glob", {"pattern": "*"})] if r.tools else ["Enough."]
    assert session.btw("look", tools=True).result().text == "Enough."
    assert len(model.requests) == MAX_TOOL_ROUNDS + 2


def test_a_stopped_thread_keeps_its_text_and_goes_on(session, model):
    model.reply("so far", Gate())
    side = session.side()
    reply = side.ask("first")
    next(iter(reply))
    reply.cancel()
    assert reply.result().text == "so far"
    side.ask("second").result()
    assert "so far" in model.request("second")


def test_a_thread_follows_the_parents_model_unless_it_has_its_own(session, model):
    session.ask("Hello").result()
    session.set_model("deepseek-v4-pro")
    session.btw("inherits").result()
    session.btw("chooses", model="deepseek-flash").result()
    assert model.request("inherits").model == "deepseek-v4-pro"
    assert model.request("chooses").model == "deepseek-flash"
    assert session.model == "deepseek-v4-pro"


def test_kept_threads_become_asides_that_survive_a_restart(own_home, model, tmp_path):
    (tmp_path / "a.txt").write_text("FILE-TEXT")
    session = dsh.connect().create_session(tmp_path)
    kept = []
    for name in ("before any turn", "after a turn"):
        side = session.side()
        model.reply(ToolCall("read", {"file_path": "a.txt"}), when=name)
        side.ask(name).result()
        side.ask("and then?").result()
        last, before, count = model.requests[-1], said(side), len(model.requests)
        aside = side.keep()
        assert (said(aside), len(model.requests), side.status) == (before, count, "closed")
        kept.append((aside, last))
        session.ask("a main turn").result()

    own_home.stop_host()
    assert [aside.title for aside in session.asides()] == ["before any turn", "after a turn"]
    for aside, last in kept:
        aside.ask("after the restart").result()
        assert model.requests[-1].messages[: len(last.messages)] == last.messages
        assert "FILE-TEXT" in model.requests[-1]
    assert shares_prefix(model.requests[-1], last)


def test_a_thread_with_no_answer_yet_cannot_be_kept(session, model):
    side = session.side()
    with pytest.raises(dsh.InputError, match="nothing to keep"):
        side.keep()
    model.reply(Gate())
    side.ask("slow")
    with pytest.raises(dsh.InputError, match="Wait for the answer"):
        side.keep()
    side.close()
