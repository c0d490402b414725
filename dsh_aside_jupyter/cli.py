"""The `dsh-aside` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from . import doctor
from .errors import DshError
from .host import profile
from .host.embedded import EmbeddedHost
from .version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="dsh-aside", description="Look after dsh-aside-jupyter.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("doctor", help="say what is wrong, and the fix (makes one model call)")
    commands.add_parser("stop", help="end the embedded Host")
    patch = commands.add_parser(
        "patch", help="print the file for `dsh web --patch` that mounts our plugin"
    )
    change = patch.add_mutually_exclusive_group()
    change.add_argument(
        "--install", action="store_true", help="mount it in $DSH_HOME's web profile"
    )
    change.add_argument("--uninstall", action="store_true", help="take it out of that profile")
    options = parser.parse_args(arguments)
    try:
        if options.command == "doctor":
            return 0 if doctor.report() else 1
        if options.command == "stop":
            print(
                "Stopped the Host." if EmbeddedHost().stop_all() else "No embedded Host is running."
            )
        elif options.install or options.uninstall:
            path = profile.profile_path()
            profile.set_mounted(path, mounted=options.install)
            print(f"The plugin is {'mounted in' if options.install else 'not in'} {path}.")
        else:
            print(profile.patch_file())
    except (DshError, OSError) as error:
        print(f"dsh-aside: {error}", file=sys.stderr)
        return 1
    return 0
