"""The settings of this process, behind `%config DshAside`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from traitlets.config import SingletonConfigurable

from ..config import Settings

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def running_shell() -> InteractiveShell | None:
    """Without importing IPython into a script."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


class DshAside(Settings, SingletonConfigurable):
    """Settings of dsh-aside-jupyter."""

    def __init__(self) -> None:
        # The sidebar and the API must obey ipython_config.py even if %load_ext is never run.
        super().__init__(config=shell.config if (shell := running_shell()) else None)
