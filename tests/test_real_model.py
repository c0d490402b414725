"""The main job on real servers, with a real model. Run with `-s` to read its answers."""

import ast
import contextlib
import re
from pathlib import Path

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop

from .support import real_servers, unused_port
from .support.kernels import Kernel

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1800)]

#: How each question is asked, and what an answer to that very question must hold.
QUESTIONS = [
    ("chat.ask", "What is a median?", "middle"),
    ("chat.btw", "What is the capital of France?", "Paris"),
    ("chat.side().ask", "What does CSV stand for?", "comma"),
    ("chat.aside('middle').ask", "What is an outlier?", "differ|deviat|extreme|far |unusual"),
]


@pytest.fixture
def notebook(own_home, model):
    """A kernel that has a little to send as context, and no model but the real one.

    The folder and the cells' ids are in the prompt. They are fixed, so that the answers are too.
    """
    folder = Path("/tmp/dsh-prices")
    folder.mkdir(exist_ok=True)
    with contextlib.closing(Kernel(folder, DEEPSEEK_API_KEY="")) as kernel:
        kernel.run("%load_ext dsh_aside_jupyter\nimport dsh_aside_jupyter as dsh", "5e30d382")
        kernel.run("prices = [3.5, 4.0, 12.0]\nsum(prices)", "4b668749")
        yield kernel
    assert not model.requests


def do_main_job(kernel, url, name):
    """The answers, each as its text, its notes, and its input and cached tokens."""

    def unrecorded(code):
        """As from the sidebar: in a cell, this would put each answer into the next context."""
        return kernel.run(code, timeout=900, silent=True).text

    unrecorded(f"dsh.connect().add_server({url!r}, {name!r})")
    answers = []
    for ask, question, expected in QUESTIONS:
        unrecorded(f"_a = {ask.replace('chat', 'dsh.current_session()')}({question!r}).result()")
        printed = unrecorded("print((_a.text, _a.notes, _a.usage.input, _a.usage.cached))")
        answers.append(ast.literal_eval(printed))
        print(f"\n{ask}: {question}\n{printed}")
        assert re.search(expected, answers[-1][0], re.IGNORECASE)
    print(knowing := kernel.run("%btw What is the sum of prices?", timeout=900).markdown)
    assert "19.5" in knowing
    assert kernel.value("len(dsh.current_session().messages)") == 2
    return answers


def says_it_has_no_tools(answer):
    return any("cannot use tools" in note for note in answer[1])


@pytest.mark.parametrize("name", ["smol", "smol-tools"])
def test_ollama(notebook, name):
    with real_servers.ollama() as url:
        turn, *_ = do_main_job(notebook, url, name)
    assert says_it_has_no_tools(turn) == (name == "smol")
    assert (turn[2] > 600) == (name == "smol-tools"), "the tools are most of the prompt"


@pytest.mark.parametrize("tools", [False, True], ids=["without tools", "with tools"])
def test_llama_cpp_takes_the_parents_prompt_from_its_cache(notebook, tools):
    with real_servers.llama_cpp(tools=tools) as url:
        turn, *on_the_side = do_main_job(notebook, url, "smol")
    assert says_it_has_no_tools(turn) != tools
    assert (turn[2] > 600) == tools, "the tools are most of the prompt"
    for _text, _notes, _input, cached in on_the_side:
        assert cached >= 0.9 * turn[2]


def test_ollamas_window_is_learnt_again_and_a_long_chat_compacts_within_it(
    own_home, monkeypatch, tmp_path
):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    client, port = dsh.connect(), unused_port()
    with real_servers.ollama(port) as url:
        client.add_server(url, "smol")
    chat = client.create_session(tmp_path)
    assert window_of(chat) == real_servers.WINDOW

    # At four characters a token these would fit twice over, and Ollama would drop the first ones.
    numbers = " ".join(str(n * 7919 % 1000) for n in range(100))
    with real_servers.ollama(port, OLLAMA_CONTEXT_LENGTH="2048"):
        answers = [chat.ask(f"{numbers}\nSay only the word OK.").result() for _ in range(6)]
    print([(answer.usage.input, answer.text[:40]) for answer in answers])
    assert window_of(chat) == 2048
    assert any(message.notice == "compaction" for message in chat._conversation.transcript)
    assert max(answer.usage.input + answer.usage.output for answer in answers) <= 2048
    assert not [note for answer in answers for note in answer.notes if "dropped" in note]


def window_of(chat):
    conversation = chat._conversation
    return loop.run(conversation.host.models.facts(conversation.route))["window"]
