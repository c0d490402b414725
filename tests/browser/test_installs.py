"""Each way of installing, into a clean environment outside the checkout."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .lab import LOAD, Lab, Server, button, card, chat, drawer, expect, log, side_panel

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

ROOT = Path(__file__).parent.parent.parent
BIN = Path(sys.executable).parent


def uv(*arguments, **options):
    subprocess.run([BIN / "uv", "--quiet", *arguments], check=True, **options)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Built from what is committed, as a stranger would get it."""
    folder = tmp_path_factory.mktemp("sources")
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    uv("build", "--out-dir", folder, cwd=folder / "clone")
    [wheel], [sdist] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{(folder / 'clone').as_uri()}"}


@pytest.mark.parametrize(
    ("source", "python", "jupyterlab"),
    [
        ("wheel", "3.10", "jupyterlab==4.2.*"),
        ("sdist", "3.14", "jupyterlab"),
        ("git", sys.executable, "jupyterlab"),
    ],
)
def test_the_main_job_and_the_sidebar(
    browser, own_home, model, sources, tmp_path, source, python, jupyterlab
):
    uv("venv", "--python", python, tmp_path / "venv", cwd=tmp_path)
    scripts = tmp_path / "venv" / BIN.name
    # A wheel must install with no Node.
    path = str(scripts) if source == "wheel" else os.environ["PATH"]
    assert bool(shutil.which("node", path=path)) == (source != "wheel")
    uv(
        "pip",
        "install",
        "--python",
        scripts / "python",
        sources[source],
        jupyterlab,
        env={**os.environ, "PATH": path},
    )

    with contextlib.closing(Server(tmp_path, python=scripts / "python")) as server:
        lab = Lab(browser, server, server.write([LOAD, "%dsh", "%btw what's (this?", "%side and?"]))
        chat(lab.open_sidebar(), model, "Hello", "Some **bold** words.")
        view = lab.run(0, 1)
        lab.select(log(view), "bold")
        button(view, "Ask about this").click()
        chat(drawer(view), model, "Why?", "Because.")
        expect(card(lab.run(2))).to_contain_text("Scripted reply.")
        assert "Some **bold** words." in model.request("what's (this?")
        lab.run(3)
        expect(log(side_panel(lab.sidebar))).to_contain_text("Scripted reply.")
        lab.restart_kernel()
        expect(lab.run(0, 1).get_by_role("navigation", name="Asides")).to_contain_text("Why?")
        lab.close()
    report = subprocess.run(
        [scripts / "dsh-aside", "doctor"], capture_output=True, text=True
    ).stdout
    assert f"ok   extension in {tmp_path / 'venv'}" in report
