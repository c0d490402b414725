"""A Host of the user's own, and the `dsh-aside` command."""

import contextlib
import json
import re
import ssl
from functools import partial

import httpx
import pytest
import trustme

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat import mirror
from dsh_aside_jupyter.cli import main
from dsh_aside_jupyter.host import connection, patch
from dsh_aside_jupyter.host.address import Address

from .support import until
from .support.hosts import own_host
from .support.proxy import Proxy

USERS_PATCH = """\
# My own notes.
- id: session-title  # keep titles short
  config:
    fallbackMaxWords: !!js 2 + 1
    fallbackMaxBytes: 40
    maxTitleBytes: 80
"""


def test_without_the_plugin_the_chat_works_and_one_command_mounts_it(own_home, start_kernel):
    with own_host(own_home) as url:
        kernel = start_kernel(DSH_ASIDE_URL=f"dsh web: {url}\n")
        assert kernel.run("%dsh Hello").markdown.endswith("Scripted reply.")
        assert kernel.value("dsh.current_session().permission") == "read-only"
        for cell in (
            "%btw why?",
            "%side why?",
            "dsh.current_session().aside().ask('why?').result()",
        ):
            assert "`dsh-aside patch --install`" in kernel.run(cell, fails=True).text
        assert start_kernel(DSH_ASIDE_URL=url).value("len(dsh.current_session().messages)") == 2

        assert main(["patch", "--install"]) == 0
        until(lambda: kernel.finish(kernel.start("%btw now?")).status == "ok")
        kernel.run("dsh.current_session().aside().ask('why?').result()")


def test_the_printed_patch_mounts_the_plugin_behind_https_and_authentication(
    own_home, tmp_path, capsys, monkeypatch
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    main(["patch"])
    with (
        own_host(own_home, "--patch", capsys.readouterr().out.strip()) as url,
        contextlib.closing(Proxy(url, tls)) as proxy,
    ):
        with pytest.raises(dsh.HostUnavailable, match=r"DshAside\.ca_file"):
            dsh.connect(proxy.url)
        monkeypatch.setattr(dsh.DshAside.instance(), "ca_file", str(tmp_path / "ca.pem"))
        assert (
            dsh.connect(proxy.url).create_session(tmp_path).btw("hi").result().text
            == "Scripted reply."
        )

        with pytest.raises(dsh.HostUnavailable, match="rejected the token") as caught:
            dsh.connect(f"{url}WRONG")
        assert Address.parse(url).token not in str(caught.value)

        served = patch.PLUGIN.read_text().rpartition("serve(ctx, {")[2]
        operations = re.findall(r'^    "?([a-z/-]+)"?:', served, re.MULTILINE)
        assert "threads/run-tool" in operations
        for operation in operations:
            route = f"{Address.parse(url).base}/api/dsh-aside-jupyter/{operation}"
            assert httpx.post(route, json={}, trust_env=False).status_code == 401


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("http://dsh.example/?token=SECRET", "in clear text"),
        ("http://127.0.0.1.example/?token=SECRET", "in clear text"),
        ("", "not an http or https URL"),
        ("127.0.0.1:3080/?token=SECRET", "not an http or https URL"),
        ("http://127.0.0.1:port/?token=SECRET", "not an http or https URL"),
        ("http://127.0.0.1:3080/", "has no token"),
    ],
)
def test_a_bad_address_is_refused_before_anything_is_sent(url, message):
    with pytest.raises(dsh.InputError, match=message) as caught:
        Address.parse(url)
    assert "SECRET" not in str(caught.value)


def test_a_host_that_does_not_know_its_name_gets_the_fix(session, home, monkeypatch):
    [host] = home.hosts()
    monkeypatch.setattr(httpx, "Request", partial(httpx.Request, headers={"host": "dsh.example"}))
    with pytest.raises(dsh.HostUnavailable, match="--trusted-host"):
        dsh.connect(f"{host.base}/?token={host.token}")


def test_a_host_of_another_version_is_refused_with_both_versions(session, home, monkeypatch):
    [host] = home.hosts()
    url = f"{host.base}/?token={host.token}"
    with monkeypatch.context() as patched:
        patched.setattr(connection, "PROTOCOL", 99)
        with pytest.raises(
            dsh.HostUnavailable, match=r"\(DSH 0\.2\.1-rc\.2\) has version 2 .* version 99"
        ):
            dsh.connect(url)
    monkeypatch.setattr(mirror, "_LOG_FORMAT", 99)
    with (
        dsh.connect(url) as client,
        pytest.raises(dsh.HostUnavailable, match=r"version 4 .* version 99"),
    ):
        client.session(session.id)


@pytest.mark.parametrize(
    "before", [USERS_PATCH, "# Nothing yet.\n[]\n", USERS_PATCH.replace("\n", "\r\n")]
)
def test_install_and_uninstall_keep_the_users_own_entries(own_home, before):
    path = own_home.path / "profiles/web/cordis.patch.yml"
    path.parent.mkdir(parents=True)
    path.write_bytes(before.encode())
    main(["patch", "--install"]), main(["patch", "--install"])
    assert path.read_text().count("host.mjs") == 1
    assert path.read_text().startswith(before.replace("\r", "").removesuffix("[]\n"))
    main(["patch", "--uninstall"])
    assert path.read_text() == before.replace("\r", "")


def test_a_broken_profile_is_left_alone(own_home, capsys):
    path = own_home.path / "profiles/web/cordis.patch.yml"
    assert main(["patch", "--install"]) == 1
    path.parent.mkdir(parents=True)
    path.write_text("- id: [")
    assert main(["patch", "--install"]) == 1
    assert path.read_text() == "- id: ["
    assert re.search("does not exist.*not valid YAML", capsys.readouterr().err, re.DOTALL)


def test_doctor_and_stop(own_home, monkeypatch, capsys):
    def marks():
        lines = capsys.readouterr().out.splitlines()
        return {line.split()[1]: line for line in lines}

    monkeypatch.delenv("DEEPSEEK_API_KEY")
    assert main(["doctor"]) == 1
    found = marks()
    assert list(found) == ["runtime", "Host", "plugin", "model", "sandbox", "extension", "kernel"]
    assert found.pop("model").startswith(
        "FAIL model     No model is configured. Set DEEPSEEK_API_KEY"
    )
    assert all(line.startswith("ok") for line in found.values())

    assert main(["patch", "--install"]) == main(["stop"]) == 0
    assert not own_home.hosts()
    capsys.readouterr()
    monkeypatch.setenv("DEEPSEEK_API_KEY", "a-key")
    main(["doctor"])
    assert marks()["model"] == "ok   model     deepseek-flash answers"


def test_the_extension_has_the_version_of_the_package(pytestconfig):
    manifest = json.loads((pytestconfig.rootpath / "package.json").read_text())
    assert manifest["version"] == dsh.__version__
