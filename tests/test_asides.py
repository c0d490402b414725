"""Asides: their creation, their anchors, and their place under the parent."""

import json
import shutil

import pytest
import zstandard

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat.rail import ANCHOR_EVENT
from dsh_aside_jupyter.testing import Gate

from .support import said, until


@pytest.fixture
def answered(session, model):
    model.reply("😀 The loss fell; the loss rose.")
    session.ask("What happened?").result()
    return session


def children(home, session):
    return [
        name for name in home.session_ids() if name.startswith(session._conversation.rail.id_prefix)
    ]


def archived(home):
    return json.loads((home.path / "storages/workspace.json").read_text())["global"][
        "archivedSessionIds"
    ]


def test_a_draft_creates_nothing(answered, home):
    draft = answered.aside("loss rose")
    draft.set_model("deepseek-v4-pro")
    assert (draft.messages, draft.model, answered.asides()) == ([], "deepseek-v4-pro", [])
    assert not children(home, answered)


def test_the_anchor_counts_code_points(answered):
    assert answered.aside("loss rose").anchor.to_wire() == {
        "version": 1,
        "messageId": answered.messages[-1].id,
        "exact": "loss rose",
        "prefix": "😀 The loss fell; the ",
        "suffix": ".",
        "start": 21,
        "unique": True,
    }
    assert answered.aside("not in any answer").anchor.message_id is None


def test_two_questions_at_once_make_one_child(answered, home):
    aside = answered.aside("loss rose")
    for reply in [aside.ask("first"), aside.ask("second")]:
        reply.result()
    assert children(home, answered) == [aside.id]
    assert [text for role, text in said(aside) if role == "user"] == ["first", "second"]


def test_a_failed_first_send_leaves_no_child_and_can_be_repeated(answered, home):
    aside = answered.aside("loss rose")
    with pytest.raises(dsh.InputError):
        aside.ask("Why?", model="no-such-model").result()
    assert not children(home, answered)
    assert [message.text for message in aside._conversation.waiting] == ["Why?"]
    aside.ask("Why?").result()
    assert answered.asides() == [aside]


def test_a_model_chosen_in_an_aside_stays_there(client, answered, model, tmp_path):
    aside = answered.aside("loss rose")
    aside.ask("Why?", model="deepseek-v4-pro", effort="max").result()
    aside.ask("Again?").result()
    assert (model.requests[-1].model, model.requests[-1].body["output_config"]) == (
        "deepseek-v4-pro",
        {"effort": "max"},
    )
    answered.ask("Go on").result()
    assert model.requests[-1].model == client.create_session(tmp_path).model == "deepseek-flash"


def test_an_aside_takes_compact_and_no_other_command(answered, model):
    aside = answered.aside("loss rose")
    model.reply("A long answer. " * 200)
    aside.ask("Why?").result()
    aside.ask("More").result()
    with pytest.raises(dsh.InputError, match="/permission does not run in an aside"):
        aside.command("/permission danger-full-access")
    model.reply("ASIDE-SUMMARY")
    aside.command("/compact")
    aside.ask("And now?").result()
    assert "ASIDE-SUMMARY" in model.requests[-1]
    assert "<side-conversation>" in model.requests[-1].tail


def test_an_aside_is_out_of_every_list_but_can_go_on(client, answered, model, home):
    aside = answered.aside("loss rose")
    aside.ask("Why?").result()
    until(lambda: aside.id in archived(home))
    assert aside.id not in [session.id for session in client.sessions()]
    model.reply(gate := Gate(), "Still here.")
    replies = [aside.ask("Again?"), aside.ask("And queued?")]
    gate.open()
    assert [reply.result().text for reply in replies] == ["Still here.", "Scripted reply."]
    until(lambda: aside.id in archived(home))


def test_rename_and_remove(answered, home):
    aside = answered.aside("loss rose")
    aside.ask("Why?").result()
    aside.rename("The spike")
    assert [each.title for each in answered.asides()] == ["The spike"]
    aside.remove()
    assert answered.asides() == []
    assert children(home, answered) == [aside.id]


@pytest.mark.parametrize("has_anchor_event", [True, False])
def test_the_childs_log_alone_is_enough_to_find_it(own_home, model, tmp_path, has_anchor_event):
    session = dsh.connect().create_session(tmp_path)
    session.ask("Hello").result()
    aside = session.aside("reply")
    aside.ask("Why?").result()
    own_home.close()
    shutil.rmtree(own_home.path / "jupyter/records/asides")
    (own_home.path / "storages/workspace.json").unlink()
    if not has_anchor_event:
        header, *events = (
            json.dumps(e).replace(ANCHOR_EVENT, "plugin:lost") + "\n"
            for e in own_home.log(aside.id)
        )
        [path] = own_home.path.glob(f"sessions/*/{aside.id}/*.zstd")
        path.write_bytes(
            b"".join(zstandard.compress(t.encode()) for t in (header, "".join(events)))
        )

    session._conversation.rail.records.clear()
    [found] = session.asides()
    record = session._conversation.rail.records[found.id]
    assert (found.id, record.title, record.anchor.exact) == (aside.id, "Why?", "reply")
    assert (record.anchor == aside.anchor) == has_anchor_event
    assert aside.id in archived(own_home)


def test_one_kept_from_a_thread_without_the_notebook_stays_so_in_a_new_kernel(start_kernel, model):
    start_kernel().run(
        "thread = dsh.current_session().side()\n"
        "thread._conversation.withholds_notebook = True\n"
        "thread.ask('Why?').result(); thread.keep()"
    )
    kernel = start_kernel()
    kernel.run("salary = 1")
    kernel.run("dsh.current_session().asides()[0].ask('And now?').result()")
    assert "And now?" in model.requests[-1].tail
    assert "salary" not in model.requests[-1]
