"""The guarantees of side conversations, on the requests that the model got and on the disk."""

import json
import tempfile
import uuid
from pathlib import Path

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Gate, ToolCall

from .support import said, shares_prefix, until
from .support.hosts import own_host

ASKERS = {
    "btw": lambda session: session.btw,
    "side": lambda session: session.side().ask,
    "aside": lambda session: session.aside("MAIN-ANSWER").ask,
}
WITH_TOOLS = {**ASKERS, "btw": lambda session: lambda text: session.btw(text, tools=True)}
ALLOWED = {"read", "read_image", "glob", "grep"}


def complete_turn(session, model):
    model.reply(
        "MAIN-ANSWER " + "with enough words to be worth compacting. " * 60, when="MAIN-QUESTION"
    )
    session.ask("MAIN-QUESTION").result()
    return model.request("MAIN-QUESTION")


def ask_each_way(session, model):
    """Ask in all three ways. Returns a mark that is in each text, and the requests."""
    mark = uuid.uuid4().hex
    for kind, asker in ASKERS.items():
        model.reply(f"{kind}-answer-{mark}", when=f"{kind}-question-{mark}")
        assert asker(session)(f"{kind}-question-{mark}").result().text == f"{kind}-answer-{mark}"
    return mark, [model.request(f"{kind}-question-{mark}") for kind in ASKERS]


def assert_nothing_flowed_back(session, model, home, mark):
    session.ask("MAIN-NEXT").result()
    request = model.request("MAIN-NEXT")
    assert mark not in request
    assert "side-conversation" not in request
    assert request.model == "deepseek-flash"
    assert mark not in json.dumps(home.log(session.id))
    assert home.files_holding(f"aside-question-{mark}"), "the search does find what is stored"
    for text in ("btw-question", "btw-answer", "side-question", "side-answer"):
        assert not home.files_holding(f'"{text}-{mark}')
    assert not [name for name in home.session_ids() if "thread" in name]


def test_with_an_idle_parent(session, model, home):
    parent = complete_turn(session, model)
    until(lambda: session.title == model.title)
    cursor = session._conversation.fold.cursor
    log = until(lambda: (log := home.log(session.id))[-1].get("seq") == cursor and log)
    mark, requests = ask_each_way(session, model)
    assert all(shares_prefix(r, parent) and "MAIN-ANSWER" in r for r in requests)
    assert home.log(session.id) == log
    assert_nothing_flowed_back(session, model, home, mark)


def test_with_a_parent_in_a_tool_call_and_a_prompt_queued(session, model, home):
    parent = complete_turn(session, model)
    model.reply("RUNNING-WORDS", ToolCall("web_fetch", {"url": model.url}), when="RUNNING")
    running = session.ask("RUNNING")
    [approval] = until(lambda: session._conversation.interactions)
    queued = session.ask("then drop the temp table")

    mark, requests = ask_each_way(session, model)
    for request in requests:
        assert shares_prefix(request, parent)
        assert "drop the temp table" not in request
        assert "tool_use" not in json.dumps(request.messages)
        assert "<running-turn>" in request.tail
        assert "RUNNING-WORDS" in request.tail
        assert "Tool web_fetch (running)" in request.tail

    assert approval.is_open
    running.result(), queued.result()
    assert sum("drop the temp table" in request.tail for request in model.requests) == 1
    assert_nothing_flowed_back(session, model, home, mark)


def test_with_a_compacted_parent(session, model, home):
    complete_turn(session, model)
    session.ask("later").result()
    model.reply("COMPACTED-SUMMARY")
    assert "Compacted" in session.command("/compact")
    mark, requests = ask_each_way(session, model)
    assert_nothing_flowed_back(session, model, home, mark)
    following = model.request("MAIN-NEXT")
    for request in requests:
        assert "COMPACTED-SUMMARY" in request
        assert "MAIN-QUESTION" not in request
        assert request.messages[:-1] == following.messages[:-1]
        assert request.body["tools"] == following.body["tools"]


def test_with_a_parent_that_is_cold(own_home, model, tmp_path):
    session = dsh.connect().create_session(tmp_path)
    parent = complete_turn(session, model)
    own_home.stop_host()
    mark, requests = ask_each_way(session, model)
    assert all(shares_prefix(request, parent) for request in requests)
    assert_nothing_flowed_back(session, model, own_home, mark)


def test_with_a_parent_that_has_no_turn(session, model, home):
    mark, (btw, side, aside) = ask_each_way(session, model)
    assert (btw.tools, set(side.tools), set(aside.tools)) == ([], ALLOWED, ALLOWED)
    assert all(len(request.body["system"]) < 300 for request in (btw, side, aside))
    assert_nothing_flowed_back(session, model, home, mark)


def test_a_running_first_turn_is_only_a_digest(session, model):
    model.reply("half an answer", gate := Gate(), when="long first turn")
    reply = session.ask("long first turn")
    next(iter(reply))
    session.btw("what are you doing now?").result()
    request = model.request("what are you doing now?")
    assert len(request.messages) == 1
    assert "The user asked: long first turn\nThe answer so far: half an answer" in request.tail
    gate.open()


@pytest.mark.parametrize("kind", ["side", "aside"])
def test_the_cut_is_fixed_at_the_first_question(session, model, kind):
    complete_turn(session, model)
    ask = ASKERS[kind](session)
    session.ask("BEFORE").result()
    ask("first").result()
    session.ask("AFTER").result()
    ask("second").result()
    assert "BEFORE" in model.request("second")
    assert "AFTER" not in model.request("second")
    assert shares_prefix(model.request("second"), model.request("first"))


def attempt_every_tool(ask, model, declared, folder):
    (folder / "notes.txt").write_text("the retry limit is 7")
    arguments = {
        "file_path": "made.txt",
        "content": "x",
        "command": "touch made.txt",
        "description": "x",
    }
    forbidden = [*sorted(set(declared) - ALLOWED), "never_seen", "mcp__files__delete"]
    calls = [ToolCall(name, arguments) for name in forbidden]
    model.reply(
        *calls, ToolCall("read", {"file_path": "notes.txt"}), ToolCall("grep", {"pattern": "limit"})
    )
    answer = ask("Try everything").result()
    states = {part.name: part.state for part in answer.messages[0].parts}
    assert states == {**dict.fromkeys(forbidden, "refused"), "read": "done", "grep": "done"}
    assert model.requests[-1].tail.count("the retry limit is 7") == 2
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("kind", WITH_TOOLS)
def test_only_allowed_tools_run_though_the_parent_may_do_anything(client, model, tmp_path, kind):
    session = client.create_session(
        tmp_path, permission="danger-full-access", agent_preset="standard"
    )
    declared = complete_turn(session, model).tools
    assert {"bash", "write", "subagent", "web_fetch"} <= set(declared)
    attempt_every_tool(WITH_TOOLS[kind](session), model, declared, tmp_path)


def test_an_aside_stays_guarded_after_a_restart_and_without_the_plugin(own_home, model, tmp_path):
    # A Host without the plugin lacks our own preset, and would not run the aside at all.
    session = dsh.connect().create_session(
        tmp_path, permission="danger-full-access", agent_preset="standard"
    )
    declared = complete_turn(session, model).tools
    aside = session.aside("MAIN-ANSWER")
    aside.ask("first").result()
    own_home.stop_host()
    attempt_every_tool(aside.ask, model, declared, tmp_path)

    own_home.stop_host()
    (own_home.path / "storages/workspace.json").unlink()  # DSH's archive would block the turn.
    with own_host(own_home) as url, dsh.connect(url) as stock:
        write = {"file_path": "made.txt", "content": "x"}
        escalate = {**write, "sandbox_permissions": "danger-full-access", "justification": "x"}
        model.reply(ToolCall("write", write), ToolCall("write", escalate))
        answer = (
            dsh.Session(stock._notebook_session, stock._notebook_session.chat_with_id(aside.id))
            .ask("write it")
            .result()
        )
    assert [part.state for part in answer.messages[0].parts] == ["failed", "failed"]
    assert not (tmp_path / "made.txt").exists()


def test_web_tools_run_only_if_configured(session, model, monkeypatch):
    def state_of_fetch():
        model.reply(ToolCall("web_fetch", {"url": f"{model.url}/v1/models"}))
        return session.btw("fetch", tools=True).result().messages[0].parts[0].state

    assert state_of_fetch() == "refused"
    monkeypatch.setattr(dsh.DshAside.instance(), "side_web_tools", True)
    assert state_of_fetch() != "refused"


def test_a_spilled_result_does_not_outlive_its_call(session, model, tmp_path):
    mark = uuid.uuid4().hex
    (tmp_path / "big.txt").write_text(f"{mark}\n" * 2000)
    model.reply(ToolCall("grep", {"pattern": mark}))
    session.btw("search", tools=True).result()
    assert "Found 250 of 2000 matches" in model.requests[-1].tail
    assert "The full result was not kept" in model.requests[-1].tail
    spilled = Path(tempfile.gettempdir()).glob("dsh-spill-*/*/*")
    assert not [path for path in spilled if mark in path.read_text()]


def test_a_side_read_does_not_let_the_parent_overwrite_the_file_unread(client, model, tmp_path):
    session = client.create_session(tmp_path, permission="workspace-write")
    (tmp_path / "notes.txt").write_text("mine")
    complete_turn(session, model)
    model.reply(ToolCall("read", {"file_path": "notes.txt"}))
    session.btw("read it", tools=True).result()
    model.reply(ToolCall("write", {"file_path": "notes.txt", "content": "theirs"}))
    session.ask("overwrite it").result()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_closing_a_thread_cancels_its_call_and_forgets_it(session, model):
    model.reply("so far", Gate())
    with session.side() as side:
        reply = side.ask("slow")
        next(iter(reply))
    assert reply.result().stopped
    assert model.request("slow").abandoned.wait(10)
    assert said(side) == []
    with pytest.raises(dsh.InputError, match="closed"):
        side.ask("again").result()
