"""Prints a Markdown table of medians, spreads and ratios."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import kernel, large, large_page, masking, panel, side, sidebar, soak
from .bench import Bench
from .panels import Sidebar, Widget

GROUPS: dict[str, Callable[[Bench], None]] = {
    "kernel": kernel.run,
    "side": side.run,
    "panel": panel.run,
    "sidebar": sidebar.run,
    "large": large.run,
    "large-sidebar": partial(large_page.run, kind=Sidebar),
    "large-widget": partial(large_page.run, kind=Widget),
    "masking": masking.run,
    "soak": soak.run,
}

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of: {', '.join(GROUPS)}")
parser.add_argument("--peer", type=Path, help="the Python of an environment with Jupyter AI")
parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it all runs")
options = parser.parse_args()
if unknown := set(options.groups) - set(GROUPS):
    parser.error(f"unknown group: {', '.join(unknown)}")

with tempfile.TemporaryDirectory() as folder:
    for name in options.groups or GROUPS:
        print(f"\n| {name} | ours | beside | ratio | target |\n|---|---|---|---|---|")
        with Bench(Path(folder, name), options.peer, quick=options.quick) as bench:
            GROUPS[name](bench)
