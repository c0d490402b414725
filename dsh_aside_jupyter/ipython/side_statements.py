"""Telling, while a cell runs, whether the statement under way has to do with a side conversation.

IPython compiles each top-level statement by itself, so the code on the stack names just that one.
"""

from __future__ import annotations

import dis
import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from ..notebook.hiding.lines import magic_spans
from ..notebook.hiding.names import SideNames


class SideStatements:
    """Watches one run of one cell."""

    def __init__(self, source: str, names: SideNames, namespace: dict[str, Any]) -> None:
        self._source = source
        self._names = names
        self._namespace = namespace
        self._used = names.follow(source)
        # The others too, since a function that was defined long ago can print one of them.
        self._watched = self._used | names.holders
        self._have_asked: set[CodeType] = set()

    def is_under_way(self, frames: Iterable[FrameType] | None = None) -> bool:
        """Whether what is output now, or a traceback with these frames, has to be withheld."""
        if not (self._watched or self._have_asked):
            return False
        if not (codes := self._user_code(_stack() if frames is None else frames)):
            # Another thread, or a figure that is drawn as the cell ends. Its origin is unknown.
            return bool(self._used or self._have_asked)
        return any(code in self._have_asked or _read_by(code) & self._watched for code in codes)

    def note_question(self) -> bool:
        """A side question is being asked. Returns whether reading the source has found it."""
        codes = self._user_code(_stack())
        if codes and _calls_side_magic(codes[0]):
            # A function's question is in the cell that defined it.
            return codes[0].co_name != "<module>" or bool(magic_spans(self._source) or self._used)
        self._have_asked.update(codes[-1:])
        is_found = any(_read_by(code) & self._used for code in codes)
        read = {name for code in codes for name in _read_by(code)}
        texts = [name for name in read if type(self._namespace.get(name)) is str]
        stored = {name for code in codes for name in _stored_by(code)}
        self._names.add_unseen([] if is_found else texts, stored)
        self._watched |= stored
        return is_found

    def _user_code(self, frames: Iterable[FrameType]) -> list[CodeType]:
        return [frame.f_code for frame in frames if frame.f_globals is self._namespace]


def _stack() -> Iterator[FrameType]:
    """The innermost frame comes first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _calls_side_magic(code: CodeType) -> bool:
    calls_magic = {"run_line_magic", "run_cell_magic"}.intersection(code.co_names)
    return bool(calls_magic) and any(text in ("btw", "side") for text in _strings(code))


def _strings(code: CodeType) -> list[str]:
    return [constant for constant in code.co_consts if isinstance(constant, str)]


@lru_cache(maxsize=256)
def _read_by(code: CodeType) -> frozenset[str]:
    """The variables that it reads, and with a dot before them, the attributes."""
    names = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            names.add(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            names.add(f".{instruction.argval}")
        elif isinstance(instruction.argval, CodeType):
            names |= _read_by(instruction.argval)
    if "get_ipython" in names and not _calls_side_magic(code):
        # A magic gets its code as a string, as in `%time answer.text`.
        words = re.findall(r"\w+", " ".join(_strings(code)))
        names.update(words, (f".{word}" for word in words))
    return frozenset(names)


def _stored_by(code: CodeType) -> set[str]:
    instructions = dis.get_instructions(code)
    return {each.argval for each in instructions if each.opname in ("STORE_NAME", "STORE_GLOBAL")}
