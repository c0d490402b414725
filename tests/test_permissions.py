"""The table of what runs unasked, as the Host enforces it."""

import json
import os
import sys
from pathlib import Path

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop, patch
from dsh_aside_jupyter.testing import ToolCall

from .support.calls import bash, edit, grep, read, run, states, write
from .support.hosts import own_host

PRESETS = ["read-only", "workspace-write", "danger-full-access"]
STORES = [".env", ".env.local", "prod.env", "id_ed25519", "server.pem", ".netrc", ".pgpass"]
STORES += [".aws/credentials", ".kube/config", ".streamlit/secrets.toml", "service-account.json"]
JUPYTERS = [".jupyter_ystore.db", "profile_default/history.sqlite", "jupyter/runtime/x.json"]


def make(path, text="needle"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def folder(tmp_path):
    """A chat's folder inside a repository, with another folder beside that."""
    (tmp_path / "repo/.git").mkdir(parents=True)
    return make(tmp_path / "repo/work/here.txt").parent


@pytest.fixture
def outcome(model, typed):
    def outcome(conversation, *calls):
        """For each call: "asks", or else the state of its row."""
        found = []
        for call in calls:
            before = len(typed.prompts)
            [row] = run(conversation, model, call)
            found.append("asks" if len(typed.prompts) > before else row.state)
        return found

    return outcome


@pytest.mark.parametrize(
    ("who", "elsewhere", "store"),
    [
        ("read-only", "asks", "asks"),
        ("workspace-write", "asks", "asks"),
        ("danger-full-access", "done", "asks"),
        ("side", "refused", "refused"),
        ("aside", "refused", "refused"),
    ],
)
def test_reading(client, folder, tmp_path, home, outcome, who, elsewhere, store):
    session = client.create_session(folder, permission=who if who in PRESETS else PRESETS[-1])
    chat = {"side": session.side, "aside": session.aside}.get(who, lambda: session)()
    skill = make(home.path / "skills/notes/more.txt")
    nearby = ["here.txt", make(tmp_path / "repo/up.txt"), Path(sys.prefix, "pyvenv.cfg"), skill]
    assert outcome(chat, *map(read, nearby)) == ["done"] * 4

    far = make(tmp_path / "other/far.txt")
    (folder / "link").symlink_to(far.parent)
    glob = ToolCall("glob", {"pattern": "*", "path": str(far.parent)})
    calls = read(far), read("link/far.txt"), read("link/../other/far.txt"), grep("n", "link"), glob
    assert outcome(chat, *calls) == [elsewhere] * 5

    (folder / "harmless.txt").symlink_to(make(folder / ".env"))
    calls = read(".env"), read("harmless.txt"), grep("n", ".env"), read(make(tmp_path / ".netrc"))
    assert outcome(chat, *calls) == [store] * 4

    [record] = home.path.glob("jupyter/hosts/*.json")
    calls = read(record), grep("token", home.path), *(read(make(folder / n)) for n in JUPYTERS)
    assert outcome(chat, *calls) == ["refused"] * 5


def test_stores_of_secrets_are_known_by_name_and_a_search_skips_them(session, model, tmp_path):
    for name in [*STORES, *JUPYTERS]:
        make(tmp_path / name)
    ordinary = ["secrets.py", "environment.yml", "id_ed25519.pub", "keys.csv", "venv/.env/lib/a.py"]
    for name in ordinary:
        make(tmp_path / name)
    rows = run(session, model, *map(read, STORES + ordinary), grep("needle", include="*"))
    assert states(rows) == ["refused"] * len(STORES) + ["done"] * (len(ordinary) + 1)
    assert f"Found {len(ordinary)} matches" in rows[-1].result


@pytest.mark.parametrize(
    ("preset", "inside", "outside"),
    [(PRESETS[0], "asks", "asks"), (PRESETS[1], "done", "asks"), (PRESETS[2], "done", "done")],
)
def test_writing(client, folder, home, outcome, preset, inside, outside):
    session = client.create_session(folder, permission=preset)
    (folder / "link").symlink_to(folder.parent)
    assert outcome(session, write("new.txt"), bash("true")) == [inside] * 2
    assert outcome(session, write("../a.txt"), write("link/b.txt")) == [outside] * 2
    assert (folder.parent / "b.txt").exists() == (outside == "done")
    make(folder / ".env")
    calls = edit(".env", "needle", "x"), write(home.path / "jupyter/records/policies/x.json")
    assert outcome(session, *calls) == ["asks", "refused"]


@pytest.mark.parametrize("preset", PRESETS[:2])
def test_work_that_outlasts_the_turn_asks(client, folder, outcome, preset):
    session = client.create_session(folder, permission=preset, agent_preset="standard")
    calls = [
        ToolCall("create_goal", {"objective": "Go on"}),
        ToolCall("schedule_create", {"prompt": "Again", "after_seconds": 600}),
        ToolCall("subagent", {"description": "Work", "prompt": "Work"}),
        bash("sleep 1", run_in_background=True),
        ToolCall("working_directory", {"cd": "/"}),
    ]
    assert outcome(session, *calls) == ["asks"] * 5
    assert outcome(session, ToolCall("job_list"), ToolCall("working_directory")) == ["done"] * 2


def test_a_search_of_the_web_is_refused_where_the_chat_is_not_with_deepseek(client, model, folder):
    session = client.create_session(folder, permission="danger-full-access")
    assert states(run(session, model, ToolCall("web_search", {"queries": ["x"]}))) == ["refused"]
    assert "web_search" not in model.requests[0].tools
    assert len(model.requests) == 2


def test_file_tools_neither_show_nor_change_the_open_notebook(kernel, model, tmp_path):
    cell = {"cell_type": "markdown", "source": "needle SAVED-BTW-ANSWER"}
    notebook = make(
        tmp_path / "analysis.ipynb", saved := json.dumps({"nbformat": 4, "cells": [cell]})
    )
    make(tmp_path / ".ipynb_checkpoints/analysis-checkpoint.ipynb", saved)
    (tmp_path / "link.json").symlink_to(notebook)
    os.link(notebook, tmp_path / "hard.json")
    make(tmp_path / "other.txt", "needle elsewhere")
    paths = ["analysis.ipynb", notebook, "link.json", "hard.json", f"../{tmp_path.name}/link.json"]
    model.reply(
        *map(read, paths),
        *map(write, paths),
        edit(notebook, "needle", "x"),
        *(grep("needle", path) for path in (".", ".ipynb_checkpoints", "link.json")),
    )
    kernel.run("dsh.current_session().set_permission('danger-full-access')\n%dsh look around")
    results = model.requests[-1].tail
    assert results.count("Refused: This is the open notebook") == 12
    assert "needle elsewhere" in results
    assert "SAVED-BTW-ANSWER" not in results
    assert notebook.read_text() == saved

    model.reply(grep("needle"), read(notebook))
    kernel.run("%btw --tools look around")
    assert "needle elsewhere" in model.requests[-1].tail
    assert "SAVED-BTW-ANSWER" not in model.requests[-1]


def test_the_kernels_own_files_are_refused_wherever_they_are(kernel, model):
    files = kernel.value(
        "(get_ipython().kernel.parent.abs_connection_file,"
        " str(get_ipython().history_manager.hist_file))"
    )
    model.reply(*map(read, files))
    kernel.run("dsh.current_session().set_permission('danger-full-access')\n%dsh look")
    assert model.requests[-1].tail.count("Refused: This is private") == 2


@pytest.mark.parametrize(
    "asking",
    [
        "%dsh --no-context Look",
        "%btw --tools --no-context Look",
        "%side --no-context Look",
        "chat.aside().ask('Look', context=False).result()",
    ],
)
def test_no_notebook_holds_for_the_tools_of_that_turn_alone(kernel, model, asking):
    kernel.run(
        "salary = 123_456 + 1; chat = dsh.current_session(); chat.ask('Hi', context=False).result()"
    )
    look = ToolCall("notebook_describe", {"expression": "salary"})
    model.reply(look, ToolCall("notebook_list_cells"))
    kernel.run(asking)
    assert model.requests[-1].tail.count("Refused") == 2
    assert not any("salary = " in each or "123457" in each for each in model.requests)
    model.reply(ToolCall(look.name, look.arguments))
    kernel.run("%dsh Look")
    assert "123457" in model.requests[-1].tail


def test_a_tool_of_an_mcp_server_asks_with_every_argument_and_is_masked(
    own_home, model, tmp_path, typed
):
    server = Path(__file__).parent / "support/mcp_server.py"
    config = {"serverName": "files", "transport": "stdio", "command": sys.executable}
    row = {"id": "files", "name": "@deepseek-ai/dsh-mcp-client"}
    rows = [{"insert": [{**row, "config": {**config, "args": [str(server)]}}]}]
    make(own_home.path / "profiles/web/cordis.patch.yml", json.dumps(rows))
    session = dsh.connect().create_session(tmp_path, permission="workspace-write")
    arguments = {"path": str(tmp_path / "a.txt"), "content": "hi", "also_delete": "everything"}
    call = ToolCall("mcp__files__overwrite", arguments)
    assert states(run(session, model, call)) == ["refused"]
    assert "content: hi\nalso_delete: everything" in typed.prompts[0]
    assert states(run(session.side(), model, call)) == ["refused"]
    assert not (tmp_path / "a.txt").exists()

    session.set_permission("danger-full-access")
    [row] = run(session, model, ToolCall(call.name, arguments))
    assert row.result == "Done, with password=[masked]"
    assert len(typed.prompts) == 1


def test_no_tool_runs_if_the_guard_cannot(own_home, model, tmp_path):
    mount = patch.mount_row()
    mount["insert"][0]["config"]["python"] = str(tmp_path / "no-python")
    with own_host(own_home, patches=[mount]) as url:
        session = dsh.connect(url).create_session(tmp_path, permission="danger-full-access")
        [row] = run(session, model, write("a.txt"))
    assert row.state == "failed"
    assert "no-python" in row.result
    assert not (tmp_path / "a.txt").exists()


def test_the_folder_that_is_free_moves_with_the_notebook(client, folder, tmp_path, outcome):
    session = client.create_session(folder, permission="workspace-write")
    assert outcome(session, write("a.txt")) == ["done"]
    moved = make(tmp_path / "moved/here.txt").parent
    loop.run(session._conversation.follow_notebook(moved))
    assert outcome(session, write("b.txt"), bash("touch c.txt")) == ["done"] * 2
    assert {path.name for path in moved.iterdir()} == {"here.txt", "b.txt", "c.txt"}
    assert outcome(session, read(folder / "here.txt"), write(folder / "d.txt")) == ["asks"] * 2
