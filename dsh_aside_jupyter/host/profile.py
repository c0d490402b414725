"""Mounting our plugin in a Host of the user's own."""

from __future__ import annotations

import io
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.error import YAMLError

from ..errors import InputError
from . import patch
from .embedded import default_home, digest


def patch_file() -> Path:
    """A file for `dsh web --patch`. There is one for each Python environment."""
    path = default_home() / "jupyter" / f"plugin-{digest(sys.prefix.encode())}.yml"
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_text(json.dumps([patch.mount_row()]))
    return path


def profile_path() -> Path:
    """With no DSH_HOME this is about the user's own DSH, and so about its default home."""
    home = Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser()
    return home / "profiles" / "web" / "cordis.patch.yml"


def set_mounted(path: Path, *, mounted: bool) -> None:
    """Add or remove our row, and keep the user's rows, comments and `!!js` expressions."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Set DSH_HOME, or run `dsh web` once first.")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, sys.maxsize
    # The opening comments are kept apart, since the parser misplaces them around an empty list.
    _, opening, text = re.split(r"\A((?:[ \t]*(?:#.*)?\n)*)", path.read_text(encoding="utf-8-sig"))
    try:
        rows = yaml.load(text or "[]")
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML, so it was left alone: {error}") from None
    if not isinstance(rows, CommentedSeq):
        raise InputError(f"{path} is not a list of patches, so it was left alone.")
    _remove_our_row(rows)
    if mounted:
        rows.append(patch.mount_row())
    if rows:
        rows.fa.set_block_style()
    else:
        rows.fa.set_flow_style()
    result = io.StringIO()
    yaml.dump(rows, result)
    # A running Host watches the file, and must never see half of it.
    target = path.resolve()
    draft = target.with_suffix(".tmp")
    draft.touch(mode=target.stat().st_mode)
    draft.write_text(opening + result.getvalue(), encoding="utf-8")
    draft.replace(target)


def _remove_our_row(rows: list[Any]) -> None:
    for row in list(rows):
        inserted = row.get("insert", []) if isinstance(row, dict) else []
        for entry in [each for each in inserted if each.get("id") == patch.ROW_ID]:
            inserted.remove(entry)
            if len(row) == 1 and not inserted:
                rows.remove(row)
