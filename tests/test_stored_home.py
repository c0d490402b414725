"""What users stored keeps opening. Each folder of tests/stored is a home that a release wrote."""

import json
import shutil
from pathlib import Path

import pytest

import dsh_aside_jupyter as dsh

from .support import said
from .support.calls import read

HOMES = sorted(Path(__file__).with_name("stored").iterdir())
#: The notebook that they belong to. Only its folder need exist.
NOTEBOOK = "/tmp/stored.ipynb"


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
def test_it_opens_whole_and_goes_on(own_home, start_kernel, model, stored):
    shutil.copytree(stored, own_home.path)
    chat = start_kernel(NOTEBOOK).value("dsh.current_session().id")
    session = dsh.connect().session(chat)
    assert (session.title, session.permission) == ("Losses", "read-only")
    assert said(session) == [("user", "How did it go?"), ("assistant", "😀 The loss fell.")]

    anchored, kept = session.asides()
    assert (anchored.title, anchored.model) == ("The fall", "deepseek-v4-pro")
    assert anchored.anchor == session.aside("loss").anchor
    assert said(anchored) == [("user", "Why?"), ("assistant", "It learnt.")]
    assert said(kept) == [("user", "What next?"), ("assistant", "Validate it.")]

    for conversation in (session, anchored, kept):
        conversation.ask("And now?").result()
        assert "The loss fell." in model.requests[-1]


def test_a_chat_of_format_1_goes_on_in_a_small_window_without_its_notebook(own_home, model):
    shutil.copytree(HOMES[0], own_home.path)
    client = dsh.connect()
    client.add_server(model.url, "tiny")
    session = client.session(next(HOMES[0].glob("jupyter/records/chats/*")).stem)
    model.reply(read(NOTEBOOK))
    session.ask("And now?", model="tiny").result()
    assert len(json.dumps(model.requests[0].body)) < 8000
    assert "This is the open notebook" in model.requests[-1].tail


def test_a_newer_format_is_refused_and_left_alone(session, home):
    aside = session.aside()
    aside.ask("Why?").result()
    path = home.path / f"jupyter/records/asides/{session.id}/{aside.id}.json"
    path.write_text(newer := json.dumps({**json.loads(path.read_text()), "version": 2}))
    with pytest.raises(dsh.HostError, match=r"format 2 .* format 1\. Upgrade"):
        session.asides()
    assert path.read_text() == newer
