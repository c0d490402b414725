"""Starting, sharing and ending the embedded Host."""

import contextlib
import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import embedded
from dsh_aside_jupyter.testing import Gate, ScriptedModel

from .support import until, unused_port
from .support.hosts import KEY

ASK = "import dsh_aside_jupyter as dsh; print(dsh.current_session().btw('hi').result(60))"


def python(code, **variables):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def printed(process):
    return process.communicate()[0].strip()


def host_processes(home):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(home.path) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def test_ten_processes_at_once_get_one_host(own_home):
    assert [printed(each) for each in [python(ASK) for _ in range(10)]] == ["Scripted reply."] * 10
    assert len(host_processes(own_home)) == 1


def test_it_is_private_and_uploads_nothing(session, model, home):
    session.ask("Hello").result()
    assert not [key for key in model.requests[0].body if key.startswith("dsh_")]
    assert home.path.stat().st_mode & 0o077 == 0
    [host] = home.hosts()
    process = host.process()
    assert {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert process.environ()["DSH_TELEMETRY_MODE"] == "DISABLED"
    for secret in (KEY, host.token):
        assert secret not in " ".join([*process.cmdline(), repr(host), repr(host.address)])
    # Another test has the provider repeat the key, and DSH logs what a provider says.
    assert all("sessions" in path.parts for path in home.files_holding(KEY))
    assert [path.suffix for path in home.files_holding(host.token)] == [".json"]


def test_it_outlives_its_kernel_and_its_turn_and_then_exits(own_home, model):
    model.reply(gate := Gate(), "finished alone")
    script = (
        "import dsh_aside_jupyter as dsh\n"
        "dsh.DshAside.instance().idle_minutes = 0.01\n"
        "session = dsh.current_session()\n"
        "session.ask('slow'); input(); print(session.id)"
    )
    with python(script) as process:
        assert gate.reached.wait(30)
        chat = process.communicate("\n")[0].strip()
    [host] = own_home.hosts()
    with pytest.raises(psutil.TimeoutExpired):
        host.process().wait(2)
    gate.open()
    until(lambda: not host.process())
    assert "finished alone" in json.dumps(own_home.log(chat))


def test_a_stale_record_a_reused_pid_and_an_upgrade(own_home):
    def rewrite_record(**changes):
        [path] = own_home.path.glob("jupyter/hosts/*.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    assert printed(python(ASK)) == "Scripted reply."
    [before] = own_home.hosts()
    rewrite_record(build="an earlier release")
    assert printed(python(ASK)) == "Scripted reply."
    assert not before.process()

    own_home.kill_host()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        rewrite_record(pid=stranger.pid, started=psutil.Process(stranger.pid).create_time() - 60)
        assert embedded.EmbeddedHost().stop_all() == 0
        assert printed(python(ASK)) == "Scripted reply."
        assert stranger.poll() is None
        stranger.kill()
    assert len(host_processes(own_home)) == 1


def test_two_python_environments_on_one_home(own_home, tmp_path):
    client = dsh.connect()
    session = client.create_session(tmp_path)
    session.ask("Hello").result()
    elsewhere = (
        "import sys, dsh_aside_jupyter as dsh; sys.prefix = '/another/environment'\n"
        f"try: print(dsh.connect().session({session.id!r}).ask('Again').result(30))\n"
        "except dsh.DshError as error: print(error)"
    )
    assert "Another Host on the same DSH_HOME has this chat open" in printed(python(elsewhere))
    assert len(own_home.hosts()) == 2
    client.close()
    assert printed(python(elsewhere)) == "Scripted reply."


def test_a_host_that_was_stopped_stays_stopped_until_the_next_question(own_home, tmp_path):
    session = dsh.connect().create_session(tmp_path)
    own_home.stop_host()
    until(lambda: session._conversation.status == "offline")
    assert not host_processes(own_home)
    assert session.ask("Hello").result(30).text == "Scripted reply."


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_home_that_is_read_only_or_full(own_home, monkeypatch, code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", refuse)
        with pytest.raises(dsh.HostUnavailable, match=f"{os.strerror(code)}.*set DSH_HOME"):
            dsh.connect()
    assert not host_processes(own_home)
    assert dsh.current_session().btw("now?").result().text == "Scripted reply."


def test_loopback_traffic_ignores_proxy_variables(own_home):
    proxy = f"http://127.0.0.1:{unused_port()}"
    names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "ws_proxy"]
    assert printed(python(ASK, NO_PROXY="", **dict.fromkeys(names, proxy))) == "Scripted reply."


def test_with_no_runtime_the_error_says_how_to_attach(own_home):
    code = f"import sys; sys.modules['deepseek_harness_runtime'] = None\n{ASK}"
    assert "set DSH_ASIDE_URL to a Host that runs elsewhere" in printed(python(code))


def test_debug_logging_shows_no_credential(session, home):
    output = printed(python(f"import logging; logging.basicConfig(level=0)\n{ASK}"))
    assert "Scripted reply." in output
    assert not any(secret in output for secret in (KEY, home.hosts()[0].token, "dsh-auth"))


def test_a_request_goes_only_to_the_base_url_that_its_kernel_names(own_home, model, monkeypatch):
    session = dsh.connect().create_session()
    session.ask("first").result()
    with ScriptedModel() as other:
        monkeypatch.setenv("DEEPSEEK_BASE_URL", other.url)
        dsh.connect().session(session.id).ask("second").result(30)
        assert (len(model.requests), len(other.requests)) == (1, 1)
        assert "first" in other.requests[0]
