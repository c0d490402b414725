"""The local route, with a real model behind a real OpenAI-compatible server."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import dsh_aside_jupyter as dsh

from .support import until, unused_port

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1800)]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENVIRONMENT = Path(__file__).parent.parent / "build" / "real-model"


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture
def server_url():
    scripts = ENVIRONMENT / Path(sys.executable).parent.name
    subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    packages = ["torch==2.13.0", "transformers[serving]", "requests"]
    subprocess.run([scripts / "pip", "install", "--quiet", *packages], check=True)
    port = unused_port()
    command = [scripts / "transformers", "serve", MODEL, "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"}) as server:
        try:
            until(lambda: is_listening(port) or server.poll() is not None, 600)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_turn_a_btw_and_an_aside(own_home, server_url, model, monkeypatch, tmp_path):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    client = dsh.connect()
    client.add_server(server_url, MODEL, context_window=4096)
    session = client.create_session(tmp_path)
    turn = session.ask("What is the capital of France?").result(600)
    btw = session.btw("Name one river there.").result(600)
    aside = session.aside(turn.text[:20]).ask("Is it a large city?").result(600)
    print(turn, btw, aside, sep="\n---\n")
    assert all(answer.text.strip() for answer in (turn, btw, aside))
    assert max(answer.usage.output for answer in (turn, btw, aside)) > 3
    assert turn.usage.input < btw.usage.input < 4096
    assert len(session.messages) == 2
    assert not model.requests
