"""The safe defaults of a main chat."""

import builtins
import json

import pytest

from dsh_aside_jupyter.testing import ToolCall

WRITE = {"file_path": "made.txt", "content": "x"}
ESCALATED = {**WRITE, "sandbox_permissions": "workspace-write", "justification": "to save it"}


@pytest.fixture
def typed(monkeypatch):
    """What the user types at each `input()`. The prompts are added to `typed.prompts`."""

    class Typed(list):
        prompts = []  # noqa: RUF012

    answers = Typed()
    monkeypatch.setattr(
        builtins, "input", lambda prompt: answers.prompts.append(prompt) or answers.pop(0)
    )
    return answers


def tool_states(reply):
    return [part.state for part in reply.result().messages[0].parts]


def test_by_default_nothing_is_written_or_fetched_where_nobody_can_approve(
    session, model, tmp_path, capsys
):
    fetch = {"command": f"curl -s {model.url}/v1/models > made.txt", "description": "fetch"}
    model.reply(
        ToolCall("write", WRITE),
        ToolCall("write", ESCALATED),
        ToolCall("web_fetch", {"url": model.url}),
        ToolCall("web_fetch", {"url": model.url, "sandbox_permissions": "workspace-write"}),
        ToolCall("web_search", {"queries": ["x"]}),
        ToolCall("bash", fetch),
    )
    assert session.permission == "read-only"
    assert tool_states(session.ask("Do it")) == ["refused"] * 6
    assert not list(tmp_path.iterdir())
    assert "Refused bash: it needs approval, and nobody can be asked" in capsys.readouterr().err


def test_a_waiting_caller_is_asked_through_input(session, model, tmp_path, typed):
    typed += ["y", "2"]
    question = {
        "id": "q",
        "question": "Which?",
        "options": [{"label": "mean"}, {"label": "median"}],
    }
    model.reply(
        ToolCall("write", ESCALATED), ToolCall("ask_user_question", {"questions": [question]})
    )
    session.ask("Do it").result()
    assert (tmp_path / "made.txt").read_text() == "x"
    assert "made.txt" in typed.prompts[0]
    assert "2. median" in typed.prompts[1]
    assert '"selected":["median"]' in model.requests[-1].tail


def test_a_wider_preset_writes_unasked(client, model, tmp_path):
    model.reply(ToolCall("write", WRITE))
    session = client.create_session(tmp_path, permission="workspace-write")
    assert tool_states(session.ask("Do it")) == ["done"]
    assert (tmp_path / "made.txt").exists()


def test_file_tools_neither_show_nor_change_the_open_notebook(kernel, model, tmp_path):
    notebook = tmp_path / "analysis.ipynb"
    notebook.write_text(saved := json.dumps({"cells": ["needle SAVED-BTW-ANSWER"]}))
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints/analysis-checkpoint.ipynb").write_text(saved)
    (tmp_path / "link.json").symlink_to(notebook)
    (tmp_path / "other.txt").write_text("needle elsewhere")
    paths = ["analysis.ipynb", str(notebook), "link.json", f"../{tmp_path.name}/analysis.ipynb"]
    model.reply(
        *(ToolCall("read", {"file_path": path}) for path in paths),
        *(ToolCall("write", {"file_path": path, "content": "x"}) for path in paths),
        ToolCall("edit", {"file_path": paths[0], "old_string": "needle", "new_string": "x"}),
        *(
            ToolCall("grep", {"pattern": "needle", "path": p})
            for p in (".", ".ipynb_checkpoints", "link.json")
        ),
    )
    kernel.run("dsh.current_session().set_permission('danger-full-access')\n%dsh look around")
    results = model.requests[-1].tail
    assert results.count("Refused: This is the open notebook") == 9
    assert "needle elsewhere" in results
    assert "SAVED-BTW-ANSWER" not in results
    assert notebook.read_text() == saved

    model.reply(ToolCall("grep", {"pattern": "needle"}), ToolCall("read", {"file_path": paths[0]}))
    kernel.run("%btw --tools look around")
    assert "needle elsewhere" in model.requests[-1].tail
    assert "SAVED-BTW-ANSWER" not in model.requests[-1]


def test_file_tools_do_not_show_the_hosts_secrets(client, model, home):
    session = client.create_session(home.path)
    [record] = home.path.glob("jupyter/hosts/*.json")
    model.reply(
        ToolCall("read", {"file_path": str(record)}),
        ToolCall("read", {"file_path": ".credentials.yaml"}),
        ToolCall("grep", {"pattern": "token", "path": "jupyter/hosts"}),
    )
    assert tool_states(session.ask("Look")) == ["refused", "refused", "done"]
    assert home.hosts()[0].token not in model.requests[-1]


def test_a_subagent_is_held_to_the_same_defaults(session, model):
    model.reply(
        ToolCall(
            "subagent", {"description": "Fetch", "prompt": "CHILD", "run_in_background": False}
        )
    )
    fetch = {"command": f"curl -s {model.url}/v1/models", "description": "fetch"}
    model.reply(ToolCall("bash", fetch), when="CHILD")
    session.ask("Delegate").result(30)
    assert "rejected" in model.request("Error: ").tail
    assert not any("context_length" in request for request in model.requests)
