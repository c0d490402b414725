"""What our JupyterLab extension runs, through a silent request, when it finds a kernel."""

from __future__ import annotations

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

from .bridge import Bridge


def greet() -> str:
    shell = get_ipython()
    if not (shell and (bridge := Bridge.of(shell))):
        return "unsupported"
    if not bridge.has_extension:
        bridge.has_extension = True
        bridge.sidebar_opened.connect(lambda _: _load_magics(shell))
    bridge.send({"ready": True})
    return "ready"


def _load_magics(shell: InteractiveShell) -> None:
    """Without them, IPython would take `%btw why?` as a request for help on `why`."""
    from .magics import load

    load(shell)
