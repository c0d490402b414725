"""The line of a magic or a slash command: known flags first, then prose exactly as typed."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass, field

from ..errors import InputError

_COMMON = ["--wait", "--model", "--effort", "--no-context"]
FLAGS = {
    "dsh": [*_COMMON, "--new", "--resume", "--context", "--export"],
    "btw": [*_COMMON, "--tools"],
    "side": _COMMON,
}
_VALUES = {
    "--model": "a model's name, as in --model deepseek-v4-pro",
    "--effort": "a reasoning effort, as in --effort low",
    "--resume": "a chat's id, or its title in quotes",
    "--export": "a file name, as in --export chat.md",
}
_FLAG = re.compile(r"(--[a-z-]*)(?=[\s=]|\Z)")
_VALUE = re.compile(r"""(?:=|\s+)(?!--)(?:"([^"]+)"|'([^']+)'|(\S+))""")


@dataclass(frozen=True)
class Line:
    prose: str
    flags: dict[str, str] = field(default_factory=dict)

    def __contains__(self, flag: str) -> bool:
        return flag in self.flags

    @property
    def names_model(self) -> bool:
        return "--model" in self or "--effort" in self


def parse(magic: str, line: str, cell: str | None = None, *, sign: str = "%") -> Line:
    """`--` ends the flags, for prose that begins with one."""
    flags, rest = {}, line.strip()
    while (found := _FLAG.match(rest)) and (flag := found[1]) in (*FLAGS[magic], "--"):
        rest = rest[found.end() :]
        if flag in _VALUES:
            if not (value := _VALUE.match(rest)):
                raise InputError(f"{flag} needs {_VALUES[flag]}.")
            flags[flag], rest = value[1] or value[2] or value[3], rest[value.end() :]
        elif rest.startswith("="):
            raise InputError(f"{flag} takes no value.")
        elif flag == "--":
            rest = rest.lstrip()
            break
        else:
            flags[flag] = ""
        rest = rest.lstrip()
    else:
        _refuse_misspelt_context_flag(magic, rest, sign)
    body = (cell or "").strip("\r\n")
    return Line("\n".join(filter(None, [rest, body])), flags)


def _refuse_misspelt_context_flag(magic: str, prose: str, sign: str) -> None:
    """Any other unknown flag is prose. These would send what they were typed to hold back."""
    word = re.match(r"-[\w-]+", prose)
    flags = [flag for flag in FLAGS[magic] if flag.endswith("context")]
    if word and (meant := difflib.get_close_matches(word[0].lower(), flags, 1, cutoff=0.85)):
        raise InputError(
            f"{word[0]} is no flag of {sign}{magic}, so nothing was sent. Did you mean {meant[0]}?"
            " To ask about it, put -- before the question."
        )
    if word and "--no-context" in prose.partition("\n")[0].split():
        raise InputError(
            f"{word[0]} is no flag of {sign}{magic}, and would hide the --no-context after it, so"
            " nothing was sent. To ask about it, put -- before the question."
        )
