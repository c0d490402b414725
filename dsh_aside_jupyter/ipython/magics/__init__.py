"""`%dsh`, `%btw` and `%side`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..inspector import inspector_of
from ..settings import DshAside
from . import completion, prose
from .commands import DshMagics

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def load(shell: InteractiveShell) -> None:
    if DshMagics.__name__ in shell.magics_manager.registry:
        # The sidebar has loaded them.
        return
    settings = DshAside.instance()
    settings.update_config(shell.config)
    configurables: list[Any] = shell.configurables
    if settings not in configurables:
        configurables.append(settings)
    inspector_of(shell).history.start()
    magics = DshMagics(shell)
    shell.register_magics(magics)
    shell.events.register("pre_run_cell", magics.before_cell)
    shell.Completer.custom_matchers.append(completion.complete)
    prose.protect(shell)


def unload(shell: InteractiveShell) -> None:
    manager = shell.magics_manager
    magics = manager.registry.pop(DshMagics.__name__)
    for kind, table in magics.magics.items():
        for name in table:
            del manager.magics[kind][name]
    shell.configurables.remove(magics)
    shell.events.unregister("pre_run_cell", magics.before_cell)
    shell.Completer.custom_matchers.remove(completion.complete)
    prose.release(shell)
    inspector_of(shell).history.stop()
    magics.close()
