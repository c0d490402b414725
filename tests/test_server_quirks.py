"""Servers that refuse a part of the usual request, or fail in their own ways."""

import itertools
import json

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Fail, ToolCall

from .support.model_servers import Server, Vllm, model_of, notices, serving, ways_to_ask

servers = pytest.fixture(serving)


def roles(request):
    return [message["role"] for message in request.messages]


def breaks_alternation(request):
    """Mistral's template, which passes over tool calls and their results."""
    spoken = [
        message["role"]
        for message in request.messages
        if message["role"] in ("user", "assistant") and not message.get("tool_calls")
    ]
    return spoken != list(itertools.islice(itertools.cycle(["user", "assistant"]), len(spoken)))


REFUSALS = {
    "max_tokens": lambda request: "max_tokens" in request.body,
    "stream_options": lambda request: "stream_options" in request.body,
    "a system prompt": lambda request: "system" in roles(request) or breaks_alternation(request),
    "two user messages in a row": breaks_alternation,
    "tools": lambda request: "tools" in request.body or "tool" in roles(request),
    "several": lambda request: bool({"max_tokens", "tools"} & request.body.keys()),
}


@pytest.mark.parametrize("first", ["main", "side"])
@pytest.mark.parametrize("refused", REFUSALS)
def test_every_kind_of_question_is_answered_by_a_server_that_refuses(
    servers, tmp_path, refused, first
):
    (tmp_path / "AGENTS.md").write_text("Be kind.")
    server = servers.add(Server())
    server.check = lambda request: Fail(400, "No.") if REFUSALS[refused](request) else None
    asks = ways_to_ask(servers.chat(server))
    assert asks[first]("Hello").result(30).text == "Scripted reply."
    for kind, ask in asks.items():
        assert ask(f"As {kind}?").result(30).text == "Scripted reply."
    assert not [request for request in server.refused if "As " in request.tail]
    if refused in ("max_tokens", "several"):
        assert server.request("As main?").body["max_completion_tokens"] == server.window // 4
    if refused not in ("tools", "several"):
        assert "read" in server.request("As main?").tools


def test_turns_alternate_after_a_turn_that_failed_on_a_tools_result(servers):
    server = servers.add(Server())
    server.check = lambda request: Fail(400, "No.") if breaks_alternation(request) else None
    session = servers.chat(server)
    server.reply(ToolCall("glob", {"pattern": "*"}))
    server.reply(Fail(402))
    with pytest.raises(dsh.ModelError):
        session.ask("Look").result(30)
    assert session.ask("Again").result(30).text == "Scripted reply."
    assert server.refused == []


def test_vllm_without_tool_choice_goes_on_from_a_chat_that_used_tools_and_says_so_once(
    servers, session, model, tmp_path
):
    (tmp_path / "found.txt").touch()
    model.reply(ToolCall("glob", {"pattern": "*.txt"}))
    session.ask("Look").result(30)
    server = servers.add(Vllm(tools=False))
    [note] = session.ask("What is there?", model=model_of(server)).result(30).notes
    assert "cannot use tools" in note
    request = server.request("What is there?")
    assert "found.txt" in request
    assert "You cannot run code" in request.messages[0]["content"]
    assert "tool" not in roles(request)
    assert session.btw("Why?").result(30).text == "Scripted reply."
    assert session.ask("And?").result(30).notes == []
    assert notices(session) == ["no-tools"]


def test_a_refusal_of_the_content_takes_nothing_from_later_requests(servers):
    server = servers.add(Server())
    session = servers.chat(server)
    server.check = lambda request: Fail(400, "A bad word") if "rude" in request.tail else None
    with pytest.raises(dsh.ModelError, match=r"127\.0\.0\.1:\d+ \(400\): A bad word\. Retry"):
        session.side().ask("rude").result(30)
    session.ask("polite").result(30)
    assert "read" in server.request("polite").tools


def test_a_limit_per_minute_is_retried_and_an_empty_account_is_not(servers):
    server = servers.add(Server())
    session = servers.chat(server)
    limit = Fail(429, "You exceeded your quota of 3 requests per minute", retry_after=0.05)
    for ask in (session.ask, session.btw):
        server.reply(limit)
        assert ask("Hello").result(30).text == "Scripted reply."
    assert notices(session) == ["retry"]

    server.reset()
    server.default = lambda _: [Fail(429, "No funds", "insufficient_quota")]
    for ask in (session.ask, session.btw):
        with pytest.raises(dsh.ModelError, match=r"\(429\): No funds\. Add credit"):
            ask("Hello").result(30)
    assert len(server.requests) == 2


@pytest.mark.parametrize("provider", ["deepseek", "server"])
def test_half_a_surrogate_pair_reaches_no_request(servers, session, model, tmp_path, provider):
    if provider == "server":
        model = servers.add(Server())
        session = servers.chat(model)
    # DSH cuts a line at 2,000 UTF-16 units.
    (tmp_path / "wide.txt").write_text("x" * 1999 + "😀 more", encoding="utf-8")
    for ask in (session.ask, session.side().ask):
        model.reply(ToolCall("read", {"file_path": "wide.txt"}))
        ask("Read it").result(30)
        ask("And caf\udce9.csv, or \\ud83d and 😀?").result(30)
        assert "x" * 1999 in model.requests[-1]
        assert ".csv, or \\ud83d and 😀?" in model.requests[-1].tail
    assert halves(model) == []


def test_a_printed_latin_1_file_name_reaches_no_request(kernel, model):
    kernel.run("import os; name = os.fsdecode(b'caf\\xe9.csv'); print('found', name)")
    kernel.run("%dsh What is @name?")
    kernel.run("%btw And now?")
    assert "found caf" in model.requests[-1]
    assert halves(model) == []


def halves(model):
    sent = json.dumps([request.body for request in model.requests], ensure_ascii=False)
    return [character for character in sent if "\ud800" <= character <= "\udfff"]
