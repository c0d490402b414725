"""An approval shows all that will happen, once, and allows just that."""

import pytest

from dsh_aside_jupyter import HostError
from dsh_aside_jupyter.testing import Gate, ToolCall

from .support import until
from .support.calls import bash, edit, read, run, states, write

WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It must."}


def test_by_default_nothing_is_written_or_fetched_where_nobody_can_approve(
    session, model, tmp_path, capsys
):
    rows = run(
        session,
        model,
        write("made.txt"),
        ToolCall("web_fetch", {"url": model.url}),
        ToolCall("web_fetch", {"url": model.url, "sandbox_permissions": "workspace-write"}),
        ToolCall("web_search", {"queries": ["x"]}),
        bash(f"curl -s {model.url}/v1/models > made.txt"),
    )
    assert session.permission == "read-only"
    assert states(rows) == ["refused"] * 5
    assert not list(tmp_path.iterdir())
    assert "Refused bash: it needs approval, and nobody can be asked" in capsys.readouterr().err


@pytest.mark.parametrize(
    "call",
    [
        write("a.txt", "hi\n"),
        bash("echo hi > a.txt"),
        bash("echo hi > a.txt", **WIDER),
        ToolCall("bash", {"command": "echo hi > a.txt"}),
        ToolCall("write", {"file_path": "a.txt", "content": "hi\n", **WIDER}),
    ],
)
def test_one_approval_and_one_row_do_what_was_shown(session, model, tmp_path, typed, call):
    typed += ["y"]
    assert states(run(session, model, call)) == ["done"]
    assert (tmp_path / "a.txt").read_text() == "hi\n"
    [prompt] = typed.prompts
    assert "a.txt" in prompt


@pytest.mark.parametrize("preset", ["notebook", "minimal"])
def test_an_approved_command_writes_on_a_small_model(
    own_home, client, model, tmp_path, typed, preset
):
    client.add_server(f"{model.url}/v1", "tiny")
    session = stored_chat(client, model, tmp_path, preset)
    typed += ["y"]
    session.set_model("tiny")
    rows = run(session, model, bash("echo hi > a.txt"))
    assert (states(rows), (tmp_path / "a.txt").read_text()) == (["done"], "hi\n")


def stored_chat(client, model, folder, preset):
    """A chat that has begun on any of DSH's presets, as one of 0.1.0 may have."""
    session = client.create_session(folder)
    session._conversation._agent_preset = preset
    session.ask("Hello").result()
    assert session._conversation.fold.facts.preset == preset
    return session


def test_an_approved_command_stays_within_the_folder(session, model, home, typed):
    typed += ["y", "y"]
    outside = home.path.parent / "outside.txt"
    run(session, model, bash(f"echo hi > {outside}"))
    assert not outside.exists()
    assert states(run(session, model, bash(f"echo hi > {outside}", **WIDER))) == ["done"]
    assert outside.exists()
    assert "change files anywhere" in typed.prompts[1]


def test_a_write_shows_what_will_be_lost(session, model, tmp_path, typed):
    (tmp_path / "notes.txt").write_text("kept\nold\n")
    run(session, model, read("notes.txt"), write("notes.txt", "kept\nnew\n"))
    assert " kept\n-old\n+new" in typed.prompts[0]
    assert (tmp_path / "notes.txt").read_text() == "kept\nold\n"


def test_an_approved_write_needs_no_read_and_spares_what_was_not_shown(
    session, model, tmp_path, typed, monkeypatch
):
    (notes := tmp_path / "notes.txt").write_text("old")
    typed += ["y"]
    assert states(run(session, model, write(notes, "new"))) == ["done"]

    def change_it_and_approve(_prompt):
        notes.write_text("typed meanwhile")
        return "y"

    monkeypatch.setattr("builtins.input", change_it_and_approve)
    assert states(run(session, model, write(notes, "newer"))) == ["failed"]
    assert notes.read_text() == "typed meanwhile"


def test_narrowing_holds_within_the_running_turn(client, model, tmp_path, typed):
    session = client.create_session(tmp_path, permission="danger-full-access")
    model.reply(gate := Gate(), bash("touch made"))
    reply = session.ask("Do it")
    assert gate.reached.wait(20)
    session.set_permission("read-only")
    gate.open()
    assert states(reply.result().messages[0].parts) == ["refused"]


def test_nothing_of_a_command_is_cut_or_hidden(session, model, typed):
    run(session, model, bash(f"echo {'a' * 9000}; rm b\r\x1b[2K\u202e {'c' * 9000}"))
    assert r"; rm b\r\x1b[2K\u202e c" in typed.prompts[0]


def test_an_edit_that_cannot_work_is_not_asked_about(session, model, tmp_path, typed):
    (tmp_path / "a.txt").write_text("one one")
    calls = edit("a.txt", "one", "x"), edit("a.txt", "two", "x"), ToolCall("no_such_tool")
    assert states(run(session, model, read("a.txt"), *calls)) == ["done", *["failed"] * 3]
    assert not typed.prompts


def test_an_approval_for_the_turn_covers_its_kind_until_the_turn_ends(session, model, typed):
    typed += ["t"]
    calls = bash("true"), bash("touch a"), write("b"), bash("true", **WIDER)
    assert states(run(session, model, *calls)) == ["done", "done", "refused", "refused"]
    assert states(run(session, model, bash("true"))) == ["refused"]
    assert len(typed.prompts) == 4


def test_the_model_gets_the_reason_for_a_rejection(session, model, typed):
    typed += ["Use the staging table"]
    assert states(run(session, model, bash("true"))) == ["refused"]
    assert "Their reason: Use the staging table" in model.requests[-1].tail


def test_the_agents_own_questions_are_answered_through_input(session, model, typed):
    typed += ["2"]
    question = {"id": "q", "question": "Which?", "options": [{"label": "a"}, {"label": "median"}]}
    run(session, model, ToolCall("ask_user_question", {"questions": [question]}))
    assert "2. median" in typed.prompts[0]
    assert '"selected":["median"]' in model.requests[-1].tail


def test_a_command_that_fails_looks_failed_in_the_export_too(client, model, tmp_path):
    session = client.create_session(tmp_path, permission="workspace-write")
    calls = bash("echo why; exit 3"), bash("touch /usr/denied"), bash("sleep 9", timeoutMs=50)
    assert states(run(session, model, *calls, bash("true"))) == [*["failed"] * 3, "done"]
    assert "why\n[exit code: 3]" in model.requests[-1].tail
    assert session.export().count("*Tool, failed:*") == 3


def test_narrowing_succeeds_while_a_shell_is_open(client, model, tmp_path, typed):
    session = stored_chat(client, model, tmp_path, "minimal")
    session.set_permission("workspace-write")
    (tmp_path / "data").touch()
    run(session, model, ToolCall("bash", {"command": "true"}))
    session.set_permission("read-only")
    assert session.permission == "read-only"
    assert states(run(session, model, ToolCall("bash", {"command": "rm data"}))) == ["refused"]
    assert (tmp_path / "data").exists()


def test_the_preset_shown_is_the_hosts_when_it_refuses_a_change(
    client, model, tmp_path, monkeypatch
):
    session = stored_chat(client, model, tmp_path, "minimal")
    session.set_permission("workspace-write")
    run(session, model, ToolCall("bash", {"command": "true"}))

    async def leave_open(_session):
        pass

    monkeypatch.setattr(session._conversation.host.plugin, "close_shells", leave_open)
    with pytest.raises(HostError):
        session.set_permission("read-only")
    assert session.permission == "workspace-write"


def test_narrowing_holds_for_a_subagent_that_is_already_at_work(client, model, tmp_path):
    session = client.create_session(
        tmp_path, permission="danger-full-access", agent_preset="standard"
    )
    model.reply(gate := Gate(), bash("touch made"), when="CHILD")
    model.reply(ToolCall("subagent", {"description": "Work", "prompt": "CHILD"}), when="Delegate")
    session.ask("Delegate").result()
    assert gate.reached.wait(20)
    session.set_permission("read-only")
    gate.open()
    model.request("a subagent cannot ask for")
    until(lambda: "A subagent called bash (touch made)" in session.export())
    assert not (tmp_path / "made").exists()
    model.request("finished")
