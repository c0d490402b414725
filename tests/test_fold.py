"""The event fold, on a log that the real Host wrote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.host.wire import Event
from dsh_aside_jupyter.testing import Cut, Fail, Gate, Reasoning, ToolCall
from dsh_aside_jupyter.transcript.fold import Fold

from .support import until


@pytest.fixture(scope="module")
def chat(scripted_model, tmp_path_factory):
    """A chat with every kind of message, folded live."""
    model, session = scripted_model, dsh.connect().create_session(tmp_path_factory.mktemp("fold"))
    model.reset()
    model.reply(Reasoning("hmm"), "Looking.", ToolCall("glob", {"pattern": "*"}), ToolCall("nope"))
    model.reply(Fail(500))
    model.reply("Found nothing. " * 100)
    session.ask("first").result()
    model.reply("half", Gate(), when="stopped")
    stopped, withdrawn, queued = map(session.ask, ["stopped", "withdrawn", "queued"])
    next(iter(stopped))
    until(lambda: [m.state for m in session._conversation.waiting] == ["queued", "queued"])
    withdrawn.cancel(), withdrawn.result(), stopped.cancel(), queued.result()
    session.command("/compact")
    model.reply("cut short", Cut())
    with pytest.raises(dsh.ModelError):
        session.ask("cut").result()
    return session._conversation


@pytest.fixture(scope="module")
def events(chat):
    return loop.run(chat.mirror._page(chat.fold.cursor + 1)).events


def folded(events):
    fold = Fold()
    for event in events:
        fold.apply(event)
    return list(fold.transcript)


def test_the_log_folds_to_what_was_seen_live(chat, events):
    assert folded(events) == list(chat.transcript)
    assert [m.notice or (m.role, m.state) for m in chat.transcript] == [
        *(("user", "done"), ("assistant", "done"), "retry", ("assistant", "done")),
        *(("user", "done"), ("assistant", "stopped"), "stopped"),
        *(("user", "done"), ("assistant", "done"), "compaction", "command"),
        *(("user", "done"), ("assistant", "failed"), "error"),
    ]


@given(data=st.data())
def test_repeats_and_unknown_events_change_nothing(events, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(events)))))
    replayed = []
    for start, end in zip([0, *cuts], [*cuts, len(events)], strict=True):
        replayed += events[data.draw(st.integers(0, start)) : end]
    kinds = st.sampled_from(
        ["from/the-future", *sorted({event.type for event in events} - {"request/context"})]
    )
    junk = Event(
        type=data.draw(kinds),
        seq=len(events),
        data=data.draw(st.none() | st.integers() | st.just({})),
    )
    assert folded([*replayed, junk]) == folded(events)


@given(data=st.data())
def test_pages_of_whole_turns_fold_alone(events, data):
    starts = [event.seq for event in events if event.type == "turn/start"]
    cuts = sorted(data.draw(st.sets(st.sampled_from(starts))))
    pages = [events[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert [message for page in pages for message in folded(page)] == folded(events)


@given(data=st.data())
def test_any_split_of_the_stream_and_any_reconnect_give_the_same_transcript(events, data):
    fold = Fold()
    for at, event in enumerate(events):
        if event.type in ("assistant/message", "assistant/attempt"):
            position = event.data["turn"], event.data["step"]
            fold.start_answer(*position)
            runs = event.data["stream"]
            for number, run in enumerate(runs):
                text = "".join(run.get("texts", []))
                split = data.draw(st.integers(0, len(text)))
                for piece in (text[:split], text[split:]):
                    fold.stream({**run, "texts": [piece]})
                if data.draw(st.booleans()):
                    rebuilt = Fold()
                    for earlier in events[:at]:
                        rebuilt.apply(earlier)
                    rebuilt.start_answer(*position)
                    for seen in runs[: number + 1]:
                        rebuilt.stream(seen)
                    assert list(rebuilt.transcript) == list(fold.transcript)
                    rebuilt.take_over(fold)
                    fold = rebuilt
        fold.apply(event)
    assert list(fold.transcript) == folded(events)
