"""The development environment in .venv, which the scripts here share."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if sys.platform == "win32" else "bin")
BUILD_INPUTS = [
    "pyproject.toml",
    "package-lock.json",
    "hatch_build.py",
    "*/*/protocol.py",
    "js/**/*.*",
]


def run(program: str | Path, *arguments: str | Path) -> None:
    """Run a command in the environment, and exit if it fails."""
    path = os.pathsep.join([str(BIN), os.environ["PATH"]])
    print("$", program, *arguments, flush=True)
    if not (found := shutil.which(program, path=path)):
        sys.exit(f"{program} was not found. You need Python 3.10 or later, Node 20 and npm.")
    environment = {**os.environ, "PATH": path}
    # pip is told not to compile, which is quicker as long as Python may cache what it imports.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    if code := subprocess.call([found, *arguments], cwd=ROOT, env=environment):
        sys.exit(code)


def install(extras: str) -> None:
    """Install the project in editable mode, which also builds js/. Quick if nothing changed."""
    sources = [path for pattern in BUILD_INPUTS for path in sorted(ROOT.glob(pattern))]
    sources = [path for path in sources if ".generated" not in path.suffixes]
    state = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    stamp = VENV / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == state and (ROOT / "node_modules").exists():
        return
    if not VENV.exists():
        run(sys.executable, "-m", "venv", VENV)
    run("python", "-m", "pip", "install", "--quiet", "--no-compile", "--editable", f".[{extras}]")
    stamp.write_text(state)


def install_browser() -> None:
    if not any(map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])):
        run("playwright", "install", "chromium")
