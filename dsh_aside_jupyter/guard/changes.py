"""What a write or an edit would do. The model saw the file masked, and the secrets must stay."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..host.protocol import Json
from ..probe.masking import MASK, MaskedSecretError, Masker
from .tools import EDITOR, text_argument

_LARGEST_FILE = 20_000_000


@dataclass(frozen=True)
class Change:
    #: The file as the model sees it, and as the model means it to be.
    before: str
    after: str
    #: What to give the tool, so that each mask is its secret again.
    arguments: Json


def plan_change(name: str, arguments: Json, path: Path, masker: Masker) -> Change:
    original = _text_of(path)
    shown = masker.mask(original)

    def text(key: str) -> str:
        return text_argument(name, arguments, key)

    if name == "write":
        content = text("content")
        return Change(shown, content, {**arguments, "content": masker.restore(content, original)})
    command = arguments.get("command") if name == EDITOR else "edit"
    if command == "edit":
        keys, new = ("old_string", "new_string"), text("new_string")
    elif command == "str_replace":
        keys, new = ("old_str", "new_str"), str(arguments.get("new_str") or "")
    else:
        added = text("new_str" if command == "insert" else "file_text")
        if MASK in added:
            raise MaskedSecretError(added)
        lines, at = shown.split("\n"), arguments.get("insert_line")
        at = at if isinstance(at, int) else 0
        return Change(shown, "\n".join([*lines[:at], added, *lines[at:]]), arguments)

    if not path.exists():
        raise InputError(f"There is no file {path}.")
    # DSH too matches with one kind of line ending, and writes the file's own kind back.
    old, new = (each.replace("\r\n", "\n") for each in (text(keys[0]), new))
    count = shown.count(old) if old else 0
    if count == 0 or (count > 1 and arguments.get("replace_all") is not True):
        # The count would tell the model of a file that it may not have been allowed to read.
        raise InputError(f"{keys[0]} must occur exactly once in {path}. Read the file again.")
    after = shown.replace(old, new)
    if shown == original and MASK not in new:
        return Change(shown, after, arguments)
    # The whole file for the whole file, so that the edit fails if that has changed meanwhile.
    whole = dict(zip(keys, (original, masker.restore(after, original)), strict=True))
    return Change(shown, after, arguments | whole)


def _text_of(path: Path) -> str:
    if not path.exists():
        return ""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is over 20 MB, which is too large to show a change to.")
    try:
        return path.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
