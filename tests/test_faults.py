"""After each fault: nothing accepted is lost or doubled, and the next question works."""

import contextlib

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat.side import thread_turn
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.host.connection import Connection
from dsh_aside_jupyter.testing import Cut, Fail, Gate, Text, ToolCall

from .support import said, until
from .support.hosts import own_host
from .support.proxy import Proxy


def questions(conversation):
    return [text for role, text in said(conversation) if role == "user"]


def notices(session):
    return [(m.notice, m.text) for m in session._conversation.transcript if m.notice]


def test_the_host_is_killed_when_idle_and_in_mid_answer(own_home, model, tmp_path):
    session = dsh.connect().create_session(tmp_path)
    session.ask("one").result()
    session.rename("Just renamed")
    # Without us, DSH would store it for the list only after some seconds.
    stored = "storages/session_projcache/sessions/*.json"
    until(lambda: any(p.match(stored) for p in own_home.files_holding("Just renamed")), 2)
    own_home.kill_host()
    assert [chat.title for chat in loop.run(dsh.connect()._host.list_chats())] == ["Just renamed"]
    assert session.ask("two").result(30).text == "Scripted reply."

    model.reply("half", Gate(), when="three")
    model.reply("half", Gate(), when="on the side")
    next(iter(reply := session.ask("three")))
    queued = session.ask("four")
    next(iter(btw := session.btw("on the side")))
    own_home.kill_host()
    with pytest.raises(dsh.ModelError, match="The Host ended before this answer was complete"):
        reply.result(30)
    assert queued.result(30).text == btw.result(30).text == "Scripted reply."
    assert questions(session) == ["one", "two", "three", "four"]
    assert notices(session)[-1][0] == "error"


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("step", ["asides/create", "records/write", "prompt"])
def test_the_host_is_killed_at_each_step_of_creating_an_aside(
    own_home, model, tmp_path, monkeypatch, step, when
):
    session = dsh.connect().create_session(tmp_path)
    session.ask("Hello").result()
    plugin, killed = Connection.plugin, []

    async def dying(self, operation, /, **body):
        if operation != step or killed:
            return await plugin(self, operation, **body)
        killed.append(await plugin(self, operation, **body) if when == "after" else None)
        own_home.kill_host()
        return killed[0] if when == "after" else await plugin(self, operation, **body)

    monkeypatch.setattr(Connection, "plugin", dying)
    aside = session.aside("reply")
    with contextlib.suppress(dsh.ModelError):
        aside.ask("Why?").result(40)
    aside.ask("And now?").result(30)
    assert killed
    assert session.asides() == [aside]
    assert own_home.session_ids() == {session.id, aside.id}
    assert questions(aside) == ["Why?", "And now?"]
    assert "<quote>\nreply\n</quote>" in model.requests[-1]
    assert "Hello" in model.requests[-1]


def test_the_kernel_is_killed_in_mid_answer_and_with_an_approval_pending(
    start_kernel, model, tmp_path
):
    write = {
        "file_path": "a.txt",
        "content": "x",
        "sandbox_permissions": "workspace-write",
        "justification": "x",
    }
    model.reply("first half", gate := Gate(), ", second half", ToolCall("write", write))
    kernel = start_kernel(batch=False)
    kernel.run("%dsh save it")
    assert gate.reached.wait(20)
    kernel.close()

    chat = "dsh.current_session()"
    kernel = start_kernel(batch=False)
    assert kernel.value(f"{chat}.messages[-1].text") == "first half"
    gate.open()
    until(lambda: kernel.value(f"{chat}.status") == "waiting")
    kernel.close()

    kernel = start_kernel(batch=False)
    running = kernel.start("%dsh --wait and then?")
    kernel.client.get_stdin_msg(timeout=20)
    kernel.client.input("y")
    kernel.finish(running)
    assert (tmp_path / "a.txt").exists()
    assert kernel.value(f"[m.text for m in {chat}.messages]") == [
        *("save it", "first half, second half", "Scripted reply.", "and then?", "Scripted reply.")
    ]


def test_the_connection_drops_in_mid_stream(own_home, model, tmp_path):
    text = "".join(f"{n} " for n in range(400))
    with own_host(own_home) as url, contextlib.closing(Proxy(url)) as proxy:
        session = dsh.connect(proxy.url).create_session(tmp_path)
        model.reply(Text(text, chunk=8, delay=0.01))
        reply, pieces = session.ask("Count"), []
        for piece in reply:
            pieces.append(piece)
            if len(pieces) % 40 == 0:
                proxy.drop_connections()
        assert "".join(pieces) == text
        assert said(session) == [("user", "Count"), ("assistant", text)]
        assert len(model.requests) == 1


def test_a_cell_holds_the_gil_for_thirty_seconds(kernel, model):
    model.reply("before", gate := Gate(), " and after")
    kernel.run("session = dsh.current_session(); reply = session.ask('Hello'); next(iter(reply))")
    running = kernel.start("import ctypes; ctypes.PyDLL(None).sleep(30)")
    gate.open()
    kernel.finish(running)
    assert kernel.value("session.btw('at once').result(20).text") == "Scripted reply."
    assert kernel.value("reply.result(20).text") == "before and after"
    assert kernel.value("len(session.messages)") == 2


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Fail(401), r"DeepSeek \(401\): scripted failure. Replace its key"),
        (Fail(402, "Insufficient Balance"), r"\(402\): Insufficient Balance. Add credit"),
        (Fail(400, "This model's maximum context length is 1000 tokens"), "Run /compact"),
    ],
)
def test_a_lasting_failure_of_the_provider_is_explained(session, model, failure, message):
    default, model.default = model.default, lambda _: [failure]
    for ask in (session.ask, session.btw):
        with pytest.raises(dsh.ModelError, match=message):
            ask("first").result(30)
    model.default = default
    assert session.ask("second").result().text == "Scripted reply."
    assert questions(session) == ["first", "second"]


@pytest.mark.parametrize("steps", [[Fail(429)], [Fail(500)], [], ["a cut stream", Cut()]], ids=str)
def test_a_passing_failure_of_the_provider_is_retried_or_explained(session, model, steps):
    model.reply(*steps)
    assert session.btw("aside").result(30).text == "Scripted reply."
    model.reply(*steps)
    if Cut() in steps:
        # DSH does not retry this one. The words that came are kept.
        with pytest.raises(dsh.ModelError, match="ended before"):
            session.ask("main").result(30)
        assert said(session)[-1] == ("assistant", "a cut stream")
    else:
        assert session.ask("main").result(30).text == "Scripted reply."
        assert [kind for kind, _ in notices(session)] == ["retry"]
    assert questions(session) == ["main"]


def test_a_thread_gives_up_after_its_retries(session, model, monkeypatch):
    monkeypatch.setattr(thread_turn, "_RETRY_DELAYS", (0, 0))
    model.default = lambda _: [Fail(429, "slow down")]
    with pytest.raises(dsh.ModelError, match="Wait a little"):
        session.btw("why?").result(30)
    assert len(model.requests) == 3


def test_a_provider_that_says_nothing_can_be_stopped(session, model):
    for ask in (session.ask, session.side().ask):
        model.reply(gate := Gate())
        reply = ask("silent")
        assert gate.reached.wait(20)
        reply.cancel()
        assert reply.result(10).stopped
        assert ask("again").result().text == "Scripted reply."
