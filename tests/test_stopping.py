"""Stop ends everything that the turn started, and nothing else."""

import pytest

from dsh_aside_jupyter.testing import Gate, ToolCall

from .support import said, until
from .support.calls import bash, run


@pytest.fixture
def chat(client, tmp_path):
    return client.create_session(tmp_path, permission="danger-full-access", agent_preset="standard")


def forever(name):
    return bash(f"touch {name}; sleep 600", run_in_background=True)


def jobs_of(chat, model):
    [row] = run(chat, model, ToolCall("job_list"))
    return row.result.splitlines()


def test_stop_ends_the_turns_subagent_and_job_and_starts_no_new_turn(chat, model, tmp_path):
    run(chat, model, forever("earlier"))
    delegate = ToolCall("subagent", {"description": "Work", "prompt": "CHILD"})
    model.reply(delegate, forever("later"), when="Delegate")
    model.reply(child := Gate(), when="CHILD")
    model.reply(parent := Gate(), when="started background job")
    reply = chat.ask("Delegate")
    assert child.reached.wait(20)
    assert parent.reached.wait(20)
    reply.cancel()
    assert reply.result().stopped
    assert model.request("CHILD").abandoned.wait(20)

    def is_later_ended():
        return not any("later" in job and "running" in job for job in jobs_of(chat, model))

    until(is_later_ended)
    assert any("earlier" in job and "running" in job for job in jobs_of(chat, model))
    turns = {message.turn for message in chat.messages if message.role == "user"}
    assert turns == set(range(1, chat._conversation.fold.turn + 1)), said(chat)
    run(chat, model, ToolCall("job_kill", {"job_id": jobs_of(chat, model)[0].split()[0]}))


def test_a_command_that_ran_over_its_time_ends_with_the_turn(chat, model):
    chat.set_permission("workspace-write")
    [row] = run(chat, model, bash("sleep 600", timeoutMs=50))
    assert "job" in row.result
    until(lambda: "killed" in jobs_of(chat, model)[0])
