"""What a tool returns is masked in the Host, for the model and in the log."""

import json

import psutil
import pytest

from dsh_aside_jupyter.testing import Gate, ToolCall

from .support import until
from .support.calls import bash, edit, grep, read, run, states, write

SECRET = "Tr0ub4dor-and-3"
SETTINGS = f'host = "db"\npassword = "{SECRET}"\nport = 5432\n'
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *[KEY_LINE] * 20, "-----END PRIVATE KEY-----"])


@pytest.fixture
def chat(client, tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS)
    return client.create_session(tmp_path, permission="workspace-write")


def was_seen(text, model, home):
    return any(text in request for request in model.requests) or home.files_holding(text)


def test_reads_searches_edits_and_commands(chat, model, home):
    rows = run(
        chat,
        model,
        read("settings.py"),
        grep("password"),
        edit("settings.py", "5432", "5433"),
        bash("cat settings.py"),
        bash("cat settings.py >&2; exit 1"),
    )
    assert states(rows) == ["done"] * 4 + ["failed"]
    assert model.requests[-1].tail.count('password = "[masked]"') == 4
    assert "[masked]" in json.dumps(rows[2].hunks)
    assert not was_seen(SECRET, model, home)


def test_a_side_conversation_gets_the_same(chat, model, home):
    run(chat.side(), model, read("settings.py"))
    assert 'password = "[masked]"' in model.requests[-1].tail
    run(chat.aside(), model, read("settings.py"))
    assert 'password = "[masked]"' in model.requests[-1].tail
    assert not was_seen(SECRET, model, home)


def test_a_line_is_judged_where_it_stands_in_its_file(chat, model, tmp_path, home):
    (tmp_path / "deploy.txt").write_text(KEY)
    users = ["name,password", *(f"user{n},{SECRET}{n}" for n in range(500))]
    (tmp_path / "users.csv").write_text("\n".join(users))
    (tmp_path / "long.txt").write_text("x " * 990 + "ghp_" + "a1B2c3D4e5" * 4)
    calls = read("deploy.txt", offset=9, limit=2), read("users.csv", offset=400, limit=2)
    rows = run(chat, model, *calls, read("long.txt"), grep("user7", "users.csv"), grep("^M"))
    assert states(rows) == ["done"] * 5
    assert "400: user398,[masked]" in rows[1].result
    assert not any(was_seen(text, model, home) for text in (KEY_LINE, SECRET, "a1B2c3"))


def test_a_search_cannot_spell_out_a_secret(chat, model):
    right, wrong = run(chat, model, grep('password = "Tr'), grep('password = "Xy'))
    assert right.result == wrong.result


def test_a_store_that_the_user_allows_is_still_masked(chat, model, tmp_path, home, typed):
    (tmp_path / ".env").write_text(f"REGION=north\nDB_PASSWORD={SECRET}\n")
    typed += ["y"]
    rows = run(chat, model, read(".env"), bash("source .env; echo $REGION $DB_PASSWORD"))
    assert "REGION=north" in rows[0].result
    assert "north [masked]" in rows[1].result
    assert not was_seen(SECRET, model, home)


def test_a_command_cannot_print_the_hosts_token(client, model, tmp_path, home):
    chat = client.create_session(tmp_path, permission="danger-full-access")
    [row] = run(chat, model, bash(f"cat {home.path}/jupyter/hosts/*.json | tr ':,' '\\n'"))
    assert "[masked]" in row.result
    assert home.hosts()[0].token not in model.requests[-1]


def test_instructions_in_the_folder_are_masked(chat, model, tmp_path, home):
    (tmp_path / "AGENTS.md").write_text(f"Connect to postgres://me:{SECRET}@db/sales.")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/AGENTS.md").write_text("Or to postgres://you:An0ther-0ne@db/sales.")
    (tmp_path / "sub/a.txt").write_text("a")
    run(chat, model, read("sub/a.txt"))
    chat.ask("Hello").result()
    assert model.requests[-1].text.count("postgres://me:[masked]@db") == 1
    assert model.requests[-1].text.count("postgres://you:[masked]@db") == 1
    assert not was_seen(SECRET, model, home)


def test_a_jobs_output_is_masked(client, model, tmp_path, home):
    (tmp_path / "settings.py").write_text(SETTINGS)
    chat = client.create_session(tmp_path, permission="danger-full-access", agent_preset="standard")
    command = "until [ -e go ]; do sleep 0.02; done; cat settings.py"
    [started] = run(chat, model, bash(command, run_in_background=True))
    waiting = ToolCall("job_output", {"job_id": started.result.split()[-1], "wait": True})
    _, output = run(chat, model, bash("touch go"), waiting)
    assert 'password = "[masked]"' in output.result
    assert not was_seen(SECRET, model, home)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_edits_keep_the_secret_that_a_mask_stands_for(chat, model, tmp_path, home, ending):
    (path := tmp_path / "settings.py").write_bytes(SETTINGS.replace("\n", ending).encode())
    across = edit(path, '"[masked]"\nport = 5432', '"[masked]"\nport = 1')
    assert states(run(chat, model, read(path), across)) == ["done"] * 2
    assert path.read_bytes().decode() == SETTINGS.replace("5432", "1").replace("\n", ending)
    whole = SETTINGS.replace("5432", "2")
    assert states(run(chat, model, write(path, whole.replace(SECRET, "[masked]")))) == ["done"]
    assert path.read_text() == whole
    assert not was_seen(SECRET, model, home)


def test_nothing_else_puts_the_mask_over_a_secret(chat, model, tmp_path):
    rows = run(
        chat,
        model,
        read("settings.py"),
        write("settings.py", 'print("[masked]")\n'),
        edit("settings.py", "Tr0ub", "x"),
        bash("""echo 'password = "[masked]"' > settings.py"""),
    )
    assert states(rows) == ["done", "refused", "failed", "refused"]
    assert (tmp_path / "settings.py").read_text() == SETTINGS


@pytest.mark.parametrize("indent", [None, 1])
def test_another_notebook_is_read_as_cells_without_its_side_questions(
    chat, model, tmp_path, indent
):
    answer = {"output_type": "display_data", "data": {"text/markdown": "revenue ANSWER"}}
    cells = [
        {"cell_type": "code", "source": f'revenue = 1\npassword = "{SECRET}"', "outputs": []},
        {"cell_type": "code", "source": "%btw revenue QUESTION", "outputs": [answer]},
    ]
    (tmp_path / "other.ipynb").write_text(
        json.dumps({"nbformat": 4, "cells": cells}, indent=indent)
    )
    calls = read("other.ipynb"), read("other.ipynb", offset=3, limit=1), grep("revenue")
    whole, part, found = run(chat, model, *calls)
    assert '3: revenue = 1\n4: password = "[masked]"' in whole.result
    assert "3: revenue = 1" in part.result
    assert "password" not in part.result
    assert "Found 1 match" in found.result
    assert not any(word in model.requests[-1] for word in (SECRET, "QUESTION", "ANSWER"))


def test_a_turn_that_outlives_its_kernel_is_masked_with_what_that_knew(
    kernel, model, tmp_path, home
):
    (tmp_path / "notes.txt").write_text(f"I think it was {SECRET} last year.")
    kernel.run(f"db_password = {SECRET!r}")
    model.reply(gate := Gate(), read("notes.txt"))
    kernel.run("dsh.current_session().ask('Read my notes')")
    assert gate.reached.wait(20)
    kernel.close()
    gate.open()
    model.request("I think it was [masked] last year.")
    assert not was_seen(SECRET, model, home)


def guards_of(home):
    children = psutil.Process(home.hosts()[0].pid).children(recursive=True)
    return [child for child in children if "guard.process" in " ".join(child.cmdline())]


def test_a_result_that_cannot_be_masked_is_withheld(chat, model, tmp_path, home):
    (tmp_path / "cut.ipynb").write_text(f'{{"cells": ["%btw QUESTION", "{SECRET}"')
    [row] = run(chat, model, read("cut.ipynb"))
    assert row.state == "failed"
    assert "withheld" in row.result
    assert "not valid JSON" in row.result
    assert not was_seen(SECRET, model, home)


def test_a_guard_that_has_died_is_started_again(chat, model, home):
    run(chat, model, read("settings.py"))
    [guard] = guards_of(home)
    guard.kill()
    until(lambda: not guard.is_running())
    assert "[masked]" in run(chat, model, read("settings.py"))[0].result
