"""A chat goes on in a window of any size, and nothing is left out of a request in silence."""

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import Fail, ScriptedModel, Text, ToolCall

from .support import said
from .support.model_servers import NAME, Ollama, Server, model_of, notices, serving, stream

servers = pytest.fixture(serving)

SUMMARY = "THE-SUMMARY of what came before."
SENTENCE = "Sales went up again in all of the shops, and the cost of it did not. "


def prose(tokens):
    """About that many tokens, as the stand-ins count them."""
    return SENTENCE * (1 + 4 * tokens // len(SENTENCE))


def is_for_summary(request):
    return "Summarise the conversation above" in request.tail


def talkative(server, tokens):
    answer = Text(prose(tokens), chunk=20_000)
    server.default = lambda request: [SUMMARY] if is_for_summary(request) else [answer]
    return server


def converse(ask, turns, **options):
    return [ask(f"Question {n}?", **options).result(60) for n in range(turns)]


@pytest.mark.parametrize("window", [2048, 4096, 8192, 32_768, 200_000])
def test_a_long_chat_compacts_by_itself(servers, window):
    server = servers.add(talkative(Server(window), window // 7))
    session = servers.chat(server)
    answers = converse(session.ask, 14)
    assert server.refused == []
    assert not any("dropped" in note for answer in answers for note in answer.notes)
    assert 2 <= notices(session).count("compaction") <= 7
    last = server.request("Question 13?")
    assert (SUMMARY in last, "Question 0?" in last) == (True, False)
    assert "Question 0?" in next(filter(is_for_summary, server.requests))
    assert len(said(session)) == 28


def test_the_question_that_causes_a_compaction_still_has_the_notebook(servers, kernel):
    server = servers.add(talkative(Server(8192), 1300))
    kernel.run("quarterly_revenue = 1")
    kernel.run(f"chat = dsh.current_session(); chat.set_model({model_of(server)!r})")
    kernel.run("for n in range(8): chat.ask(f'Question {n}?').result(30)")
    asked = [request for request in server.requests if not is_for_summary(request)]
    assert (SUMMARY in asked[-1], server.refused) == (True, [])
    assert ["quarterly_revenue" in request for request in asked] == [True] * 8

    # After /compact the next question brings the notebook afresh, and once is enough.
    kernel.run("chat.command('/compact'); chat.ask('And now?').result(30)")
    assert server.request("And now?").text.count("<notebook-context>") == 1


def test_an_aside_compacts_by_itself_and_leaves_its_parent_alone(servers):
    server = servers.add(talkative(Server(8192), 1300))
    session = servers.chat(server)
    session.ask("The main question").result(30)
    converse(session.aside().ask, 8)
    last = server.request("Question 7?")
    assert (SUMMARY in last, server.refused) == (True, [])
    asked = [request for request in server.requests[1:] if not is_for_summary(request)]
    assert ["<side-conversation>" in request for request in asked] == [True] * 8
    session.ask("Go on").result(30)
    assert SUMMARY not in server.request("Go on")


@pytest.mark.parametrize("kind", ["main", "aside"])
def test_a_switch_to_a_smaller_model_compacts_with_that_model(servers, session, model, kind):
    talkative(model, 5000)
    converse(session.ask, 4)
    small = servers.add(talkative(Server(4096), 50))
    model.reset()
    ask = session.ask if kind == "main" else session.aside().ask
    ask("And in short?", model=model_of(small)).result(60)
    assert (model.requests, small.refused) == ([], [])
    assert "Question 0?" in small.requests[0]
    assert SUMMARY in small.request("And in short?")


def test_one_turn_of_long_results_stays_in_the_window(servers, tmp_path):
    (tmp_path / "long.txt").write_text(f"{SENTENCE}\n" * 1500)
    server = servers.add(Server(8192))
    replies = iter([*(ToolCall("read", {"file_path": "long.txt"}) for _ in range(8)), "Done."])
    server.default = lambda request: [SUMMARY if is_for_summary(request) else next(replies)]
    session = servers.chat(server)
    assert session.ask("Read it all").result(60).text == "Done."
    assert server.refused == []
    assert "cut to fit the model's window" in server.requests[1].tail
    assert "compaction" in notices(session)


def test_many_long_results_of_one_reply_stay_in_the_window(servers, tmp_path):
    (tmp_path / "long.txt").write_text(f"{SENTENCE}\n" * 1500)
    server = servers.add(talkative(Server(8192), 10))
    session = servers.chat(server)
    for ask in (session.side().ask, session.ask):
        server.reply(
            *(ToolCall("read", {"file_path": "long.txt", "offset": n + 1}) for n in range(8))
        )
        assert ask("Read it all").result(60).text == prose(10)
        assert server.refused == []


def test_a_question_that_cannot_fit_is_refused_and_the_chat_goes_on(servers):
    server = servers.add(Server(4096))
    session = servers.chat(server)
    for ask in (session.ask, session.btw):
        with pytest.raises(dsh.DshError, match=r"has room for [\d,]+\. Shorten it"):
            ask(prose(5000)).result(30)
    assert session.ask("Short").result(30).text == "Scripted reply."
    assert SENTENCE not in server.request("Short")


def test_a_refusal_for_length_is_met_by_compacting(servers):
    server = servers.add(talkative(Server(), 2000))
    session = servers.chat(server)
    converse(session.ask, 3)
    server.check = lambda request: (
        Fail(400, "Too long", "context_length_exceeded")
        if "Last?" in request.tail and SUMMARY not in request and not is_for_summary(request)
        else None
    )
    assert session.ask("Last?").result(30).text == prose(2000)
    assert SUMMARY in server.requests[-1]


def test_a_summary_that_fails_loses_nothing(servers):
    server = servers.add(talkative(Server(8192), 1500))
    session = servers.chat(server)
    server.check = lambda r: Fail(402, "No funds") if is_for_summary(r) else server.refusal(r)
    with pytest.raises(dsh.ModelError, match="No funds"):
        converse(session.ask, 8)
    server.check = server.refusal
    session.ask("Again?").result(30)
    assert "Question 0?" in next(filter(is_for_summary, server.requests))
    assert SUMMARY in server.request("Again?")


def test_a_thread_that_leaves_turns_out_says_so(servers, session, model):
    talkative(model, 1000)
    converse(session.ask, 6)
    small = servers.add(Server(4096))
    assert session.btw("On the large one?").result(30).notes == []
    for ask in (session.btw, session.side().ask):
        [note] = ask("On the small one?", model=model_of(small)).result(30).notes
        assert "some of it was left out" in note
        assert ("Question 5?" in small.requests[-1], "Question 0?" in small.requests[-1]) == (
            True,
            False,
        )
    assert (small.refused, notices(session)) == ([], [])


def test_a_long_thread_goes_on(servers):
    server = servers.add(talkative(Server(8192), 1300))
    session = servers.chat(server)
    session.ask("The main question").result(30)
    answers = converse(session.side().ask, 8)
    assert (answers[0].notes, len(answers[-1].notes), server.refused) == ([], 1, [])
    assert "<side-conversation>" in server.requests[-1]


def test_a_thread_full_of_numbers_leaves_room_for_its_answer(servers):
    def needed(request):
        digits = sum(character.isdigit() for character in request.text)
        return digits + (len(request.text) - digits) // 4 + request.body["max_tokens"]

    server = servers.add(Server(8192))
    server.check = lambda request: Fail(400, "Too long") if needed(request) > 8192 else None
    server.default = lambda _: [Text("1234567890" * 65, chunk=1000)]
    answers = converse(servers.chat(server).side().ask, 13)
    assert (len(answers[-1].notes), server.refused) == (1, [])


def test_a_server_that_reads_far_less_than_it_was_sent_is_reported(servers):
    server = servers.add(Ollama())
    session = servers.chat(server)
    for ask in (session.btw, session.ask):
        usage = {"prompt_tokens": 2000, "completion_tokens": 2}
        server.reply(stream({"content": "Yes."}, usage=usage))
        [note] = ask(prose(10_000)).result(30).notes
        assert "dropped part of the conversation" in note
    assert notices(session) == ["server-dropped"]


def test_a_server_whose_window_is_half_of_what_we_assume_is_reported(servers):
    """As Ollama behind a gateway, it drops the oldest messages until the rest fit."""

    def answer(request):
        sizes = [len(message["content"]) // 4 for message in request.messages]
        has_dropped.append(sum(sizes) > 4096)
        while sum(sizes) > 4096:
            del sizes[1]
        usage = {"prompt_tokens": sum(sizes), "completion_tokens": 600}
        return [stream({"content": prose(600)}, usage=usage)]

    has_dropped = []
    server = servers.add(ScriptedModel(answer, models=[{"id": NAME}]))
    answers = converse(servers.chat(server).ask, 10)
    assert [bool(answer.notes) for answer in answers] == has_dropped
    assert has_dropped[-2:] == [True, True]


def test_a_tokenizer_that_is_thrifty_with_tables_is_not_taken_to_drop_context(servers):
    # Llama 3 takes three digits for a token, and a ruled line for one or two.
    server = servers.add(Server())
    usage = {"prompt_tokens": 1500 + 100 * 9, "completion_tokens": 2}
    server.reply(stream({"content": "Yes."}, usage=usage))
    table = f"0.123456789012345\n{'-' * 128}\n" * 100
    assert servers.chat(server).ask(table).result(30).notes == []


def test_a_template_that_forgets_earlier_reasoning_is_not_taken_to_drop_context(servers):
    def usage(tokens):
        return {"prompt_tokens": tokens, "completion_tokens": 10}

    server = servers.add(Server())
    call = {"id": "x", "function": {"name": "glob", "arguments": '{"pattern": "*"}'}}
    thought = {"reasoning_content": prose(3000)}
    server.reply(stream(thought, {"tool_calls": [call]}, usage=usage(1500)))
    server.reply(stream({"content": "Nothing."}, usage=usage(4550)))
    server.reply(stream({"content": "No."}, usage=usage(1570)))
    assert [answer.notes for answer in converse(servers.chat(server).ask, 2)] == [[], []]
