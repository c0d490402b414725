"""The Python API, on the real Host."""

import asyncio
import contextlib
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.testing import Fail, Gate, Reasoning, Text, ToolCall

from .support import said, until
from .support.hosts import KEY


def test_every_public_name_resolves_and_every_error_is_a_dsh_error():
    values = [getattr(dsh, name) for name in dsh.__all__]
    errors = [v for v in values if inspect.isclass(v) and issubclass(v, Exception)]
    assert len(errors) == 8
    assert all(issubclass(error, dsh.DshError) for error in errors)
    assert {"Chat", "connect", "current_session"} <= set(dsh.__all__)


def test_a_reply_streams_before_it_is_complete(session, model):
    gate = Gate()
    model.reply(Reasoning("hidden"), "first", gate, " second")
    reply = session.ask("Hello")
    pieces = iter(reply)
    assert next(pieces) == "first"
    assert (reply.done, session.status) == (False, "running")
    gate.open()
    assert list(pieces) == [" second"]
    assert reply.result().text == "first second"
    assert said(session) == [("user", "Hello"), ("assistant", "first second")]
    assert model.request("Hello").key == KEY


def test_a_reply_can_be_awaited(session, model):
    async def ask():
        return await session.ask("Hello")

    model.reply(Text("slowly", chunk=1, delay=0.01))
    assert asyncio.run(ask()).text == "slowly"


def test_the_text_of_a_turn_with_tools_is_the_same_iterated_and_whole(session, model, tmp_path):
    (tmp_path / "a.txt").write_text("alpha")
    model.reply("Let me look.", ToolCall("read", {"file_path": "a.txt"}))
    model.reply("It says alpha.")
    reply = session.ask("What is in a.txt?")
    assert "".join(reply) == reply.result().text == "Let me look.\n\nIt says alpha."


def test_text_arrives_exactly_as_it_was_given(session, model):
    text = 'line\u2028separator, \U0001f600, \x85, "quotes" and {braces}'
    model.default = lambda _: [text]
    assert session.ask(text).result().text == text
    assert session.btw(text).result().text == text
    assert all(text in request.tail for request in model.requests)


def test_cancel_stops_the_turn_on_the_host_and_keeps_the_text(session, model):
    model.reply("so far", Gate())
    reply = session.ask("Hello")
    next(iter(reply))
    reply.cancel()
    assert (reply.result().text, reply.result().stopped) == ("so far", True)
    assert model.request("Hello").abandoned.wait(10)
    assert said(session)[-1] == ("assistant", "so far")


def test_cancel_works_from_the_moment_of_sending(session, model):
    model.default = lambda _: [Gate()]
    reply = session.ask("Hello")
    reply.cancel()
    assert reply.result(10).stopped
    until(lambda: session.status == "idle")


def test_a_timeout_leaves_the_turn_running(session, model):
    model.reply(gate := Gate(), "late")
    reply = session.ask("Hello")
    with pytest.raises(dsh.ReplyTimeout):
        reply.result(timeout=0.2)
    gate.open()
    assert reply.result().text == "late"


def test_queued_messages_run_in_order_and_can_be_withdrawn(session, model):
    model.reply(gate := Gate(), "one", when="first")
    model.reply("three", when="third")
    first, second, third = map(session.ask, ["first", "second", "third"])
    until(lambda: [m.state for m in session._conversation.waiting] == ["queued", "queued"])
    second.cancel()
    assert second.result().stopped
    gate.open()
    assert [first.result().text, third.result().text] == ["one", "three"]
    assert [text for _, text in said(session)] == ["first", "one", "third", "three"]


def test_a_queued_message_still_runs_after_the_turn_before_it_is_stopped(session, model):
    model.reply(gate := Gate(), when="first")
    first, second = session.ask("first"), session.ask("second")
    assert gate.reached.wait(10)
    until(lambda: [m.state for m in session._conversation.waiting] == ["queued"])
    first.cancel()
    assert second.result(20).text == "Scripted reply."


def test_cancelling_a_message_behind_a_command_leaves_the_command_running(session, model):
    model.reply("Words to compact. " * 200)
    session.ask("first").result()
    session.ask("second").result()
    model.reply(gate := Gate(), "A summary.")
    with ThreadPoolExecutor() as pool:
        compacting = pool.submit(session.command, "/compact")
        assert gate.reached.wait(20)
        reply = session.ask("UNWANTED")
        until(lambda: [m.state for m in session._conversation.waiting] == ["queued"])
        reply.cancel()
        assert reply.result(10).stopped
        gate.open()
        assert "Compacted" in compacting.result()
    assert not any("UNWANTED" in request for request in model.requests)


@pytest.mark.parametrize(("action", "answer"), [("steer", "Heard."), ("remove", "")])
def test_another_client_moves_a_queued_message(session, model, action, answer):
    model.reply(gate := Gate(), "Done.", when="first")
    model.reply("Heard.", when="second")
    chat = session._conversation
    session.ask("first")
    assert gate.reached.wait(20)
    reply = session.ask("second")
    [queued] = until(lambda: chat.fold.inbox.typed)
    loop.run(chat._call("session/updateQueue", itemId=queued.id, action={"kind": action}))
    with contextlib.suppress(dsh.ReplyTimeout):
        reply.result(1)
    gate.open()
    assert (reply.result(20).text.endswith(answer), reply.result().stopped) == (True, not answer)


def test_sessions_are_listed_found_and_renamed(client, session):
    session.ask("Hello").result()
    session.rename("Quarterly figures")
    assert client.session(session.id) == session
    assert [s.title for s in client.sessions() if s == session] == ["Quarterly figures"]
    with pytest.raises(dsh.InputError, match="no session 'nope'"):
        client.session("nope")


def test_a_model_choice_belongs_to_one_conversation(client, session, model, tmp_path):
    other = client.create_session(tmp_path)
    session.set_model("deepseek-v4-pro", effort="low")
    session.ask("mine").result()
    other.ask("theirs").result()
    mine = model.request("mine")
    assert (mine.model, mine.body["output_config"]["effort"]) == ("deepseek-v4-pro", "low")
    assert model.request("theirs").model == "deepseek-flash"
    assert client.create_session(tmp_path).model == "deepseek-flash"


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda s: s.ask("  \n"), "question is empty"),
        (lambda s: s.btw(None), "is a str, not NoneType"),
        (lambda s: s.ask("x" * 500_001), "limit is 500,000"),
        (lambda s: s.aside("x" * 100_001), "limit is 100,000"),
        (
            lambda s: s.set_model("deepseek-v4"),
            "Unknown model 'deepseek-v4'. Choose from: deepseek-v4-pro",
        ),
        (lambda s: s.ask("x", effort="huge").result(), "Choose from: off, low, high, max"),
        (lambda s: s.set_permission("all"), "Choose from: read-only"),
        (lambda s: s.command("/nope"), "no command /nope"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_nothing_is_sent(session, model, act, message):
    with pytest.raises(dsh.InputError, match=message):
        act(session)
    assert not model.requests


def test_a_rejected_key_is_named_and_never_repeated(session, model):
    model.default = lambda _: [Fail(401, f"Incorrect API key: {KEY}")]
    for reply in (session.ask("Hello"), session.btw("Hello")):
        with pytest.raises(dsh.ModelError, match=r"DeepSeek \(401\).*Replace its key") as caught:
            reply.result()
        assert KEY not in str(caught.value)
    assert said(session) == [("user", "Hello")]


def test_a_long_chat_comes_back_whole_in_another_process(session):
    replies = [session.ask(f"question {n}") for n in range(40)]
    replies[-1].result()
    script = (
        "import dsh_aside_jupyter as dsh, sys\n"
        "print([m.text for m in dsh.connect().session(sys.argv[1]).messages if m.role == 'user'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, session.id], text=True)
    assert printed.strip() == str([f"question {n}" for n in range(40)])


def test_usage_is_what_the_provider_reported(session, model):
    model.reply("x" * 400)
    answer = session.ask("Hello").result()
    assert answer.usage.output == 100
    assert 0 < answer.usage.cached < answer.usage.input
    assert session.usage == answer.usage


def test_an_export_holds_the_asides_and_fetches_nothing(session, model):
    model.reply("See ![plot](http://127.0.0.1:9/a.png) and <img src=x>.\n```html\n<img src=y>\n```")
    session.ask("Show me").result()
    model.reply("Because.")
    session.aside("See").ask("Why?").result()
    markdown = session.export()
    assert "## Aside: Why?" in markdown
    assert markdown.endswith("> See\n\n> **You:** Why?\n\nBecause.")
    assert "![" not in markdown
    assert markdown.count("<img") == 1


def test_chat_traits_mirror_the_host(session, model):
    chat = dsh.Chat(session)
    seen = []
    chat.observe(lambda change: seen.append([m.state for m in change.new]), "messages")
    model.reply("The loss", gate := Gate(), Text(" fell." * 50, chunk=2))
    reply = session.ask("Hello")
    until(lambda: chat.status == "running" and len(chat.messages) == 2)
    gate.open()
    reply.result()
    until(lambda: chat.status == "idle")
    assert chat.messages[-1].text == reply.result().text
    assert seen[-1] == ["done", "done"]
    assert len(seen) < 6, "an observer is not called for each token"
    assert (chat.model, chat.usage) == ("deepseek-flash", session.usage)

    aside = session.aside("loss")
    aside.ask("Why?").result()
    until(lambda: chat.asides == [aside])
    chat.drawer = aside.id
    until(lambda: chat._surface.drawer is aside._conversation)
    with pytest.raises(dsh.InputError):
        chat.drawer = "nope"
    assert "The loss" not in str(chat.get_state())
    chat.close()


def test_an_observer_that_waits_gets_an_error_and_no_deadlock(session):
    chat, errors = dsh.Chat(session), []

    def wait_in_observer(_):
        try:
            session.command("/compact")
        except dsh.DshError as error:
            errors.append(str(error))

    chat.observe(wait_in_observer, "messages")
    session.ask("Hello").result()
    assert "cannot be made from a trait observer" in until(lambda: errors)[0]
    chat.close()
