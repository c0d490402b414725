"""No reply damages a chat, and a chat that an earlier release let one damage opens again."""

import json
import shutil
from pathlib import Path

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Raw, Text, ToolCall

from .support import said, until
from .support.model_servers import NAME, Server, model_of, serving, stream

servers = pytest.fixture(serving)

A, B = (json.dumps({"file_path": name}) for name in ("a.txt", "b.txt"))


def call(arguments=None, name="read", **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


#: Each stream, and the files that it asks to read.
CALLS = {
    "no id": ([call(A, index=0)], "a"),
    "no id or index": ([call(A), call(B)], "ab"),
    "an empty delta": ([call(A, index=0, id="x"), call("", "", index=1)], "a"),
    "a null delta": ([call(A, index=0, id="x"), {"tool_calls": [None]}], "a"),
    "one index": ([call(A, index=0, id="x"), call(B, index=0, id="y")], "ab"),
    "one index, in pieces": (
        [
            *(call("", index=0, id="x"), call(A, None, index=0)),
            *(call("", index=0, id="y"), call(B, None, index=0)),
        ],
        "ab",
    ),
    "one id": ([call(A, index=0, id="x"), call(B, index=1, id="x")], "ab"),
    "interleaved": (
        [
            *(call(A[:5], index=0, id="x"), call(B[:5], index=1, id="y")),
            *(call(A[5:], None, index=0), call(B[5:], None, index=1)),
        ],
        "ab",
    ),
    "a repeated name": ([call(A[:5], index=0, id="x"), call(A[5:], index=0, id="x")], "a"),
    "a null index": ([call(A[:5], index=0, id="x"), call(A[5:], None, index=None)], "a"),
    "a repeated call": ([call(A, index=0, id="x")] * 2, "a"),
    "an object": ([call(json.loads(A), index=0, id=7)], "a"),
    "encoded twice": ([call(json.dumps(A), index=0, id="x")], "a"),
    "broken arguments": ([call(A[:9], index=0, id="x")], ""),
    "no name": ([call(A, None, index=0, id="x")], ""),
    "a strange name": ([call(A, "functions.read <|x|>", index=0, id="x")], ""),
}


def assert_well_paired(request):
    made = [each for message in request.messages for each in message.get("tool_calls", [])]
    ids = [each["id"] for each in made]
    assert ids == [m["tool_call_id"] for m in request.messages if m["role"] == "tool"]
    assert len(set(filter(None, ids))) == len(ids) > 0
    for each in made:
        assert each["function"]["name"].isidentifier()
        assert isinstance(json.loads(each["function"]["arguments"]), dict)


@pytest.fixture
def files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"content of {name}")


@pytest.mark.parametrize("case", CALLS)
def test_malformed_calls_run_and_go_back_well_formed(servers, files, case):
    deltas, wanted = CALLS[case]
    server = servers.add(Server())
    session = servers.chat(server)
    # The second time, the reply also repeats the ids of the first.
    for ask in (session.ask, session.ask, session.side().ask):
        server.reply(stream(*deltas, reason="tool_calls"))
        assert ask("Read").result(30).text == "Scripted reply."
        results = server.requests[-1].tail
        assert "".join(n * results.count(f"content of {n}") for n in "ab") == wanted
        assert_well_paired(server.requests[-1])


def test_a_chat_with_every_malformed_call_opens_on_a_new_host(own_home, model, files, tmp_path):
    client = dsh.connect()
    with Server(200_000) as server:
        client.add_server(server.url, NAME)
        session = client.create_session(tmp_path)
        model.reply(ToolCall("glob", {"pattern": "*"}, ""), ToolCall("", {"a": 1}, ""))
        with pytest.raises(dsh.ModelError, match="empty tool identity"):
            session.ask("In the Messages format").result(30)
        for case, (deltas, _) in CALLS.items():
            server.reply(stream(*deltas))
            session.ask(case, model=model_of(server)).result(30)
        own_home.kill_host()
        assert session.ask("Still there?").result(30).text == "Scripted reply."
        assert_well_paired(server.requests[-1])
    assert len([role for role, _ in said(session) if role == "user"]) == len(CALLS) + 2
    assert not list(own_home.path.rglob("damaged.bak"))


WHOLE = json.dumps({"choices": [{"message": {"content": "Fine."}, "finish_reason": "stop"}]})
ANSWERS = {
    **{
        f"finish reason {reason}": stream({"content": "Fine."}, reason=reason)
        for reason in ("eos", "stop_sequence", "STOP", "tool_calls", None)
    },
    "content as parts": stream({"content": [{"type": "text", "text": "Fine."}]}),
    "strange usage": stream(
        {"content": "Fine."}, usage={"prompt_tokens": -1.5, "completion_tokens": "many"}
    ),
    "comments and CRLF": Raw(
        ": ping\r\n\r\n" + stream({"content": "Fine."}).body.replace("\n", "\r\n")
    ),
    "no stream": Raw(WHOLE, "application/json"),
}


@pytest.mark.parametrize("case", ANSWERS)
def test_a_complete_answer_is_an_answer(servers, case):
    server = servers.add(Server())
    session = servers.chat(server)
    for ask in (session.ask, session.btw):
        server.reply(ANSWERS[case])
        answer = ask("How is it?").result(30)
        assert (answer.text, answer.notes) == ("Fine.", [])


@pytest.mark.parametrize(
    "reply",
    [
        Raw("data: {not json\n\n"),
        Raw("<html>Sign in</html>", "text/html"),
        Raw('data: {"error": {"message": "Out of memory"}}\n\n'),
        stream({"content": "Part"}, reason="content_filter"),
    ],
    ids=["not JSON", "a page", "an error", "filtered"],
)
def test_a_reply_that_cannot_be_used_is_never_taken_for_an_answer(servers, reply):
    server = servers.add(Server())
    session = servers.chat(server)
    server.reply(reply)
    try:
        outcome = session.ask("One").result(30).text
    except dsh.ModelError as error:
        outcome = str(error)
    # DSH retries some of these by itself.
    assert outcome == "Scripted reply." or outcome.startswith(server.url.removeprefix("http://"))
    assert session.ask("Two").result(30).text == "Scripted reply."


@pytest.mark.parametrize("chunk", [3, 100])
@pytest.mark.parametrize("opening", ["<think>", ""], ids=["both tags", "the closing tag"])
def test_thinking_is_shown_as_reasoning(servers, home, opening, chunk):
    server = servers.add(Server(title=f"{opening}PONDER</think>The title"))
    session = servers.chat(server)
    for ask in (session.ask, session.btw):
        server.reply(Text(f"{opening}PONDER</think>\n\nThe answer.", chunk=chunk))
        parts = ask("Why?").result(30).messages[-1].parts
        assert [(p.kind, p.text) for p in parts] == [
            ("reasoning", "PONDER"),
            ("text", "The answer."),
        ]
    assert until(lambda: session.title.endswith("title") and session.title) == "The title"
    session.ask("And?").result(30)
    assert "PONDER" not in server.requests[-1].text


@pytest.mark.parametrize(
    "text",
    ["End it with `</think>`.", "It writes <think> and </think> around it.", "<th> is a cell"],
)
def test_an_answer_about_the_tags_is_left_whole(servers, text):
    server = servers.add(Server())
    server.reply(Text(text, chunk=3))
    assert servers.chat(server).ask("How?").result(30).text == text


def test_chats_that_were_damaged_open_again_and_go_on(own_home, model):
    stored = Path(__file__).with_name("damaged")
    shutil.copytree(stored, own_home.path)
    client, mended = dsh.connect(), set()
    with Server(200_000) as server:
        client.add_server(server.url, NAME)
        titles = set()
        for session_id in own_home.session_ids():
            session = client.session(session_id)
            titles.add(session.title)
            question = session.messages[0].text
            assert session.ask("Go on", model=model_of(server)).result(30).text == "Scripted reply."
            assert question in server.requests[-1]
            assert_well_paired(server.requests[-1])
            for copy in own_home.path.glob(f"sessions/*/{session_id}/damaged.bak"):
                [original] = stored.glob(f"sessions/*/{session_id}/*.zstd")
                assert copy.read_bytes() == original.read_bytes()
                mended.add(session.title)
    assert mended == {"No id", "Empty delta", "Two without ids"}
    assert titles - mended == {"One id twice"}
