"""Working in a process whose standard library gevent has patched, or refusing at once."""

from __future__ import annotations

import importlib.util
import subprocess
import sys

from ..errors import HostUnavailable


def require_real_threads() -> None:
    """An event loop cannot run on a greenlet beside the user's code, so every wait would hang."""
    _require_unpatched("threading")


def require_real_selectors() -> None:
    """A selector of gevent's never wakes the loop of another thread."""
    _require_unpatched("select")


def real_popen() -> type[subprocess.Popen[bytes]]:
    """gevent's `Popen` works only on the main thread, and fails after the child has started."""
    if not _is_patched("subprocess"):
        return subprocess.Popen
    # The patch also disables the original class, so this takes a new copy of the whole module.
    spec = subprocess.__spec__
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    popen: type[subprocess.Popen[bytes]] = module.Popen
    return popen


def _is_patched(module: str) -> bool:
    # Another thread may be in the middle of importing it.
    is_patched = getattr(sys.modules.get("gevent.monkey"), "is_module_patched", None)
    return bool(is_patched and is_patched(module))


def _require_unpatched(module: str) -> None:
    if _is_patched(module):
        raise HostUnavailable(
            f"gevent has replaced Python's {module} module, and DSH needs the real one. Restart"
            " Python, and patch with monkey.patch_all(thread=False, select=False)."
        )
