"""A cell's source as a flat list of steps, each with what it evaluates and what it assigns."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .lines import Span, has_our_magic

_TIMING_MAGIC = re.compile(r"^([ \t]*)(%(?:time|timeit|prun)(?: +-\w+(?: \d+)?)* +)(?!%)", re.M)
_IPYTHON_LINE = re.compile(r"^([ \t]*(?:\w+ *= *)?)([%!][^\n]*)", re.MULTILINE)
_ESCAPE = re.compile(r"""\\[\\'"]|\\(?![\r\n])""")
_FILLING_METHODS = {"add", "append", "extend", "insert", "put", "setdefault", "update", "write"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Step(NamedTuple):
    """A simple statement, or the head of a compound one."""

    values: tuple[ast.expr, ...]
    #: Every node in `values`.
    nodes: tuple[ast.AST, ...]
    #: The names that get a new value.
    assigned: frozenset[str]
    #: The names whose objects are added to.
    filled: frozenset[str]
    #: The functions and classes that it is in, and their parameters.
    definitions: tuple[str, ...]
    parameters: frozenset[str]
    #: Whether it is outside every branch, loop and definition.
    is_unconditional: bool

    @property
    def read(self) -> set[str]:
        names = (node for node in self.nodes if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Load)} - self.parameters


@lru_cache(maxsize=1024)
def steps_of(source: str) -> tuple[Step, ...] | None:
    """None if the source is not Python, even without IPython's additions."""
    # The parser would print a warning for each invalid escape. Every change keeps the offsets.
    python = _ESCAPE.sub(lambda found: "_" * len(found[0]), source)
    untimed = _TIMING_MAGIC.sub(lambda found: found[1] + "0;".ljust(len(found[2])), python)
    blanked = _IPYTHON_LINE.sub(lambda found: found[1] + "0".ljust(len(found[2])), untimed)
    for attempt in (python, blanked):
        try:
            return tuple(_steps(ast.parse(attempt), (), frozenset(), is_unconditional=False))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def words_of_ipython_lines(source: str) -> set[str]:
    """Other magics and shell commands can print a variable too, as in `!echo {answer}`."""
    lines = (found[2] for found in _IPYTHON_LINE.finditer(source) if not has_our_magic(found[2]))
    return set(re.findall(r"\w+", " ".join(lines)))


def span_of(node: ast.expr, source: str) -> Span:
    # The parser counts columns in bytes, and ends a line only where these do.
    starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", source))]

    def offset(line: int, column: int) -> int:
        start = starts[line - 1]
        return start + len(source[start : start + column].encode()[:column].decode())

    assert node.end_lineno is not None
    assert node.end_col_offset is not None
    return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)


def root_name(node: ast.AST) -> str:
    """`a`, for `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Await):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _steps(
    parent: ast.AST,
    definitions: tuple[str, ...],
    parameters: frozenset[str],
    *,
    is_unconditional: bool,
) -> Iterator[Step]:
    if isinstance(parent, _DEFINITIONS):
        definitions += (parent.name,)
        parameters |= {node.arg for node in ast.walk(parent) if isinstance(node, ast.arg)}
    children = list(ast.iter_child_nodes(parent))
    values = tuple(child for child in children if isinstance(child, ast.expr))
    nodes = tuple(node for value in values for node in ast.walk(value))
    assigned, filled = _targets(parent, nodes)
    yield Step(values, nodes, assigned, filled, definitions, parameters, is_unconditional)
    for child in children:
        if not isinstance(child, ast.expr | ast.operator):
            is_plain = isinstance(parent, ast.Module) and not isinstance(child, ast.AugAssign)
            yield from _steps(child, definitions, parameters, is_unconditional=is_plain)


def _targets(parent: ast.AST, nodes: tuple[ast.AST, ...]) -> tuple[frozenset[str], frozenset[str]]:
    assigned, filled = set(), set()
    if isinstance(parent, ast.alias):
        assigned.add(parent.asname or parent.name.partition(".")[0])
    elif isinstance(parent, _DEFINITIONS):
        assigned.add(parent.name)
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()):
                assigned.add(name)
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                filled.add(root_name(node))
            case ast.Call(ast.Attribute(owner, method)) if method in _FILLING_METHODS:
                filled.add(root_name(owner))
    return frozenset(assigned), frozenset(filled - {""})
