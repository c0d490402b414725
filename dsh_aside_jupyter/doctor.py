"""`dsh-aside doctor`. Each check says what it found, or raises an error that gives the fix."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from .api import Session
from .chat.prompts.policies import chat_policy
from .errors import DshError, ReplyTimeout
from .host import loop
from .host.embedded import RUNTIME_VERSION, runtime_path
from .host.launcher import Launcher
from .host.protocol import PRESET, Thread, ToolCall
from .ipython import runtime
from .probe.cutting import one_line
from .version import __version__

_EXTENSION = "dsh-aside-jupyter"
_MODEL_SECONDS = 60


def check_runtime() -> str:
    if os.environ.get("DSH_ASIDE_URL", "").strip():
        return "not needed, since DSH_ASIDE_URL is set"
    runtime_path()
    if (installed := metadata.version("deepseek-harness-runtime-bin")) != RUNTIME_VERSION:
        raise DshError(
            f"DSH {installed} is installed, and we need {RUNTIME_VERSION}."
            f" Run `pip install deepseek-harness-runtime-bin=={RUNTIME_VERSION}`."
        )
    return f"DSH {RUNTIME_VERSION}"


def check_host() -> str:
    connection = runtime.notebook_session().host.connection
    loop.run(connection.link())
    source = connection.source
    return (
        f"embedded, at home in {source.host.home}" if isinstance(source, Launcher) else source.base
    )


def check_plugin() -> str:
    loop.run(runtime.notebook_session().host.connection.require_plugin())
    return "mounted"


def check_model() -> str:
    session = Session(runtime.notebook_session(), runtime.notebook_session().chat)
    try:
        session.btw("Reply with the word OK.").result(_MODEL_SECONDS)
    except ReplyTimeout:
        raise DshError(
            f"{session.model} did not answer. Check that its server can be reached."
        ) from None
    if loop.run(runtime.notebook_session().host.providers.key_conflict()):
        raise DshError(
            f"{session.model} answers, but the Host is not using this DEEPSEEK_API_KEY."
            " Run %dsh, which offers to restart the Host or to store the key."
        )
    return f"{session.model} answers"


def check_sandbox() -> str:
    workspace = runtime.notebook_session().workspace
    shell = "pwsh" if sys.platform == "win32" else "bash"
    arguments = {"command": "echo ok", "description": "Check the sandbox"}
    thread: Thread = {
        "owner": workspace.as_owner("doctor"),
        "cut": None,
        "route": {"provider": "", "model": ""},
        "cwd": str(Path.cwd()),
        "preset": PRESET,
        "chat": chat_policy(None),
        "side": {"allow": [shell], "system": None},
    }
    call: ToolCall = {"callId": "doctor", "name": shell, "arguments": arguments}
    result = loop.run(workspace.host.plugin.run_tool(thread, call))
    if result["isError"]:
        said = one_line(result["content"][0]["text"], 200)
        raise DshError(
            f"The agent's {shell} tool cannot run, though all else works. On Linux, install"
            f" bubblewrap or use a kernel with Landlock. DSH says: {said}"
        )
    return f"{shell} runs in it"


def check_extension() -> str:
    fix = "Install this package where JupyterLab is installed, and reload the page."
    try:
        from jupyter_core.paths import jupyter_config_path, jupyter_path
    except ImportError:
        raise DshError(f"Jupyter is not installed here. {fix}") from None
    manifests = (
        Path(folder, _EXTENSION, "package.json") for folder in jupyter_path("labextensions")
    )
    if not (manifest := next(filter(Path.exists, manifests), None)):
        raise DshError(f"Our JupyterLab extension was not found. {fix}")
    if (version := json.loads(manifest.read_bytes())["version"]) != __version__:
        raise DshError(f"The extension is version {version}, and the package {__version__}. {fix}")
    for config in filter(
        Path.exists, (Path(f, "labconfig", "page_config.json") for f in jupyter_config_path())
    ):
        if json.loads(config.read_bytes()).get("disabledExtensions", {}).get(_EXTENSION):
            raise DshError(f"It is disabled. Run `jupyter labextension enable {_EXTENSION}`.")
    return f"in {manifest.parent}"


def check_kernel() -> str:
    try:
        version = metadata.version("ipykernel")
    except metadata.PackageNotFoundError:
        version = "none"
    if not version.startswith(("6.", "7.")):
        raise DshError(
            f"We need ipykernel 6 or 7, and found {version}. Run `pip install 'ipykernel<8'`."
        )
    return f"ipykernel {version}, on {sys.executable}"


#: Each check, and the one without which it cannot be made.
_CHECKS: dict[str, tuple[Callable[[], str], str | None]] = {
    "runtime": (check_runtime, None),
    "Host": (check_host, "runtime"),
    "plugin": (check_plugin, "Host"),
    "model": (check_model, "plugin"),
    "sandbox": (check_sandbox, "plugin"),
    "extension": (check_extension, None),
    "kernel": (check_kernel, None),
}


def report() -> bool:
    """Print a line for each check, and say whether all passed."""
    passed: set[str | None] = {None}
    for name, (check, needs) in _CHECKS.items():
        try:
            mark, text = (
                ("ok", check()) if needs in passed else ("--", f"not checked: needs the {needs}")
            )
        except DshError as error:
            mark, text = "FAIL", str(error)
        if mark == "ok":
            passed.add(name)
        print(f"{mark:<5}{name:<10}{text}", flush=True)
    return passed.issuperset(_CHECKS)
