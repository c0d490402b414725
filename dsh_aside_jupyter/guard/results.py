"""Masking what a tool returns, before the model or DSH's log gets it."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..host.protocol import GuardedCall, Json, Screened
from ..probe.masking import MASK, Masker, is_secret_cell
from . import tools
from .files import masked_lines, notebook_lines
from .known import masker_for
from .places import Place, Places

# DSH's own limits for one read.
_READ_LINES = 2000
_READ_CHARACTERS = 50_000


def screen(call: GuardedCall, value: Any, is_error: bool) -> Screened:
    """`value` keeps its shape, since DSH checks it, and makes the result's text from it."""
    name, places = call["name"], Places(call)
    masker = masker_for(call, places.folder)
    if is_error:
        return {"value": _masked(value, masker), "hasFailed": True}
    if name == "read":
        value = _read(value, call["arguments"], places, masker)
    elif name == "grep":
        value = {"matches": _matches(value["matches"], call, places, masker)}
    elif name == "glob":
        paths = value["paths"]
        # Only the Host's home is left out. The name of any other file gives nothing away.
        if Path(call["home"]).resolve().is_relative_to(places.resolve(value["root"])):
            paths = [path for path in paths if places.of(path) is not Place.PRIVATE]
        value = {**value, "paths": paths}
    elif name == tools.EDITOR and tools.is_notebook(
        path := places.resolve(call["arguments"]["path"])
    ):
        value = "\n".join(notebook_lines(path, masker))[:_READ_CHARACTERS]
    else:
        value = _masked(_from_whole_lines(value), masker)
    return {"value": value, "hasFailed": _has_failed(name, value)}


def _masked(value: Any, masker: Masker, name: str = "") -> Any:
    match value:
        case str():
            return MASK if is_secret_cell(name, value) else masker.mask(value)
        case list():
            return [_masked(item, masker, name) for item in value]
        case dict() if value.get("type") != "image":
            return {key: _masked(item, masker, key) for key, item in value.items()}
    return value


def _read(value: Json, arguments: Json, places: Places, masker: Masker) -> Json:
    path = places.resolve(arguments["file_path"])
    if not tools.is_notebook(path):
        found = {line["number"]: line["text"] for line in value["lines"]}
        shown = masked_lines(path, found, masker)
        return {**value, "lines": [{"number": n, "text": text} for n, text in shown.items()]}
    cells = notebook_lines(path, masker)
    first = max(1, int(arguments.get("offset") or 1))
    limit = min(int(arguments.get("limit") or _READ_LINES), _READ_LINES)
    lines, size = [], 0
    for number, text in enumerate(cells[first - 1 :][:limit], first):
        if (size := size + len(text)) > _READ_CHARACTERS:
            break
        lines.append({"number": number, "text": text})
    return {**value, "offset": first, "lines": lines, "totalLines": len(cells)}


def _matches(found: list[Json], call: GuardedCall, places: Places, masker: Masker) -> list[Json]:
    """Even a bare "it matched" would let a search spell out what is hidden, letter by letter."""
    arguments = call["arguments"]
    allowed = max(places.of(tools.path_argument("grep", arguments)), Place.ELSEWHERE)
    by_file: dict[str, dict[int, str]] = defaultdict(dict)
    for match in found:
        by_file[match["path"]][match["lineNumber"]] = match["line"]
    kept = []
    for name, lines in by_file.items():
        if places.of(name) > allowed:
            continue
        path = places.resolve(name)
        if tools.is_notebook(path):
            shown, lines = _notebook_or_reason(path, masker), {}
        else:
            shown = masked_lines(path, lines, masker)
        kept += [
            {"path": name, "lineNumber": number, "line": text}
            for number, text in shown.items()
            if text == lines.get(number) or not number or _search(arguments["pattern"], text)
        ]
    return kept


def _notebook_or_reason(path: Path, masker: Masker) -> dict[int, str]:
    try:
        return dict(enumerate(notebook_lines(path, masker), 1))
    except InputError as error:
        return {0: f"({error})"}


def _search(pattern: str, text: str) -> bool:
    """A pattern that only ripgrep can read finds nothing in what had to be masked."""
    try:
        return bool(re.search(pattern, text))
    except re.error:
        return False


def _from_whole_lines(value: Any) -> Any:
    """DSH keeps the end of a long output, and its cut may have parted a secret from its label."""
    match value:
        case {"text": str(text), "truncated": True}:
            return {**value, "text": text.partition("\n")[2] or text.partition(" ")[2] or text}
        case {"stdout": stdout, "stderr": stderr}:
            return value | {
                "stdout": _from_whole_lines(stdout),
                "stderr": _from_whole_lines(stderr),
            }
    return value


def _has_failed(name: str, value: Any) -> bool:
    """DSH counts these as successes, since the tool itself worked."""
    match value:
        case {"kind": "foreground", "exitCode": code} if name in tools.SHELLS:
            return bool(code != 0 or value["timedOut"] or value.get("sandbox", {}).get("denied"))
        case {"statusCode": int(status)} if name in tools.WEB:
            return status >= 400
    return False
