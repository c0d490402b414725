"""Following side conversations that are held through the Python API, by reading the source.

A question can be written in one cell, asked in a second, and its answer printed in a third. So
the cells are read in order, and the names that they leave behind are remembered.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from .lines import Span, quotable_lines
from .steps import Step, root_name, span_of, steps_of, words_of_ipython_lines

_KEPT_SOURCES = 2000
_NUMBERED_RESULT = re.compile(r"_(?<!\w_)\d+\b")
_WORD = re.compile(r"\w+")
_MAY_CONCERN_US = re.compile(r"\.\s*(?:btw|ask|side|asides?)\b|_magic\(")
_UNPARSED_QUESTION = re.compile(r"\.(?:btw|ask)\(\s*[^\s)]|_magic\(.(?:btw|side)\b")
_SIDE_NAME = re.compile(r"(?<![a-z])(?:a?sides?|threads?|btw)(?![a-z])", re.IGNORECASE)
_SESSION_NAME = re.compile(r"(?<![a-z])(?:sessions?|chat)(?![a-z])", re.IGNORECASE)
_ASKING = {"ask", "btw", "run_cell_magic", "run_line_magic"}
_OPENERS = {"side", "aside", "asides"}
_TEXT_METHODS = {"format", "items", "join", "split", "splitlines", "strip", "values"}
_TEXT_FUNCTIONS = {"cleandoc", "dedent", "enumerate", "list", "sorted", "str", "zip"}
_SETTINGS = {"context", "effort", "model", "tools"}
# IPython keeps the value of a cell's last expression under these.
_RESULTS = {"_", "__", "___", "Out", "_oh"}


class SideNames:
    def __init__(self) -> None:
        #: The names that now hold a side conversation, a question, an answer, or a part of one.
        self.holders: set[str] = set()
        #: The names whose text has been asked as a question.
        self.questions: set[str] = set()
        #: The names that have held something that `side()` or `aside()` returned, of any object.
        self._threads: set[str] = set()
        #: The functions that ask on the side.
        self._askers: set[str] = set()
        self._sources: dict[str, None] = {}
        #: What `_assignments` has found in these sources.
        self._found_assignments: dict[str, list[Step]] = {}

    def copy(self) -> SideNames:
        """Safe to call while another thread follows a cell."""
        duplicate = SideNames()
        vars(duplicate).update({name: value.copy() for name, value in vars(self).items()})
        return duplicate

    def follow(self, source: str) -> set[str]:
        """Read the next cell, and return the names through which it reaches a side conversation.

        An attribute is given with its dot, as in `.btw`.
        """
        if source not in self._sources:
            self._sources[source], self._found_assignments = None, {}
        if len(self._sources) > _KEPT_SOURCES:
            del self._sources[next(iter(self._sources))]
        # `%whos` prints the start of every variable's value.
        listings = {"whos"} if self.holders else set()
        if not self._may_concern(source, self.holders | self.questions | listings):
            return set()
        if (steps := steps_of(source)) is None:
            used = self.holders.intersection(_WORD.findall(source))
            return used | ({".ask", ".btw"} if _UNPARSED_QUESTION.search(source) else set())
        # The questions come first, because their text is written before it is asked.
        for step in steps:
            self._note_threads(step)
            self._note_questions(step)
        used = {name for step in steps for name in self._follow_step(step)}
        return used | (words_of_ipython_lines(source) & (self.holders | listings))

    def add_unseen(self, questions: Iterable[str], holders: Iterable[str]) -> None:
        """For a side question that was asked by code which this cannot read."""
        self.questions.update(questions)
        self.holders.update(self.questions, holders)

    def spans(self, source: str) -> list[Span]:
        """Where the source has the text of a question."""
        if not self._may_concern(source, self._askers | self.questions):
            return []
        if (steps := steps_of(source)) is None:
            names = "|".join(self._askers | self.questions)
            is_named = names and re.search(rf"\b(?:{names})\s*[=(]", source)
            return [(0, len(source))] if is_named or _UNPARSED_QUESTION.search(source) else []
        literals = [text for step in steps for each in self._asked(step) for text in _texts(each)]
        for step in steps:
            if (step.assigned | step.filled) & self.questions:
                literals += [part for part in _text_parts_of(step) if _is_text(part)]
        return [span_of(literal, source) for literal in literals]

    def quotable_lines(self) -> dict[str, bool]:
        """The lines with a question in all cells read so far, since a traceback can quote any."""
        lines: dict[str, bool] = {}
        for source in self._sources:
            if spans := self.spans(source):
                lines |= quotable_lines(source, spans)
        return lines

    def reads_question(self, source: str, known: frozenset[str]) -> bool:
        """Whether it reads a name that has been asked as a question, other than those `known`."""
        names = self.questions - known
        if not _mentions(source, names):
            return False
        return (steps := steps_of(source)) is None or any(names & step.read for step in steps)

    def _may_concern(self, source: str, names: set[str]) -> bool:
        """A quick test, which spares nearly every cell from being parsed."""
        return bool(_MAY_CONCERN_US.search(source)) or _mentions(source, names)

    def _follow_step(self, step: Step) -> set[str]:
        used = {name for name in step.read if _as_result(name) in self.holders}
        attributes = [node for node in step.nodes if isinstance(node, ast.Attribute)]
        used |= {f".{node.attr}" for node in attributes if self._opens(node)}
        if asks := bool(self._asked(step)) or any(map(self._asks, attributes)):
            used |= {f".{node.attr}" for node in attributes if node.attr in _ASKING | self._askers}
        targets = step.assigned | step.filled
        is_question = targets & self.questions and any(map(_is_text, _text_parts_of(step)))
        if used or is_question:
            self.holders.update(step.definitions or targets)
            if step.is_unconditional and not targets:
                self.holders |= _RESULTS
            if asks:
                self._askers.update(step.definitions or self._aliases(step))
        elif step.is_unconditional:
            self.holders -= step.assigned
        return used

    def _aliases(self, step: Step) -> frozenset[str]:
        """What `ask = side.ask`, a lambda or a `partial` defines."""
        match step.values[-1]:
            case ast.Lambda():
                return step.assigned
            case ast.Call(args=[first, *_]) if self._asks(first):
                return step.assigned
            case value:
                return step.assigned if self._asks(value) else frozenset()

    def _note_threads(self, step: Step) -> None:
        for node in step.nodes:
            match node:
                case ast.Call(ast.Attribute(attr=name)) if name in _OPENERS:
                    self._threads |= step.assigned | step.filled
                case ast.Attribute(owner, "ask") if root_name(owner) in self.holders:
                    self._threads.add(root_name(owner))
        if step.read & self._threads:
            self._threads |= step.assigned | step.filled

    def _note_questions(self, step: Step) -> None:
        parts = [part for asked in self._asked(step) for part in _text_parts(asked)]
        if step.assigned & _names(parts):
            # A comprehension, whose variable takes its values in this same step.
            parts += [
                part
                for node in step.nodes
                if isinstance(node, ast.comprehension)
                for part in _text_parts(node.iter)
            ]
        unread = _names(parts) - step.parameters - self.questions
        while unread:
            self.questions.add(name := unread.pop())
            self.holders.add(name)
            for earlier in self._assignments(name):
                unread |= _names(_text_parts_of(earlier)) - earlier.parameters - self.questions

    def _asked(self, step: Step) -> list[ast.expr]:
        """The arguments that may be the text of a side question."""
        asked: list[ast.expr] = []
        for call in (node for node in step.nodes if isinstance(node, ast.Call)):
            arguments = [*call.args, *(k.value for k in call.keywords if k.arg not in _SETTINGS)]
            match call.func, arguments:
                case (
                    ast.Attribute(attr="run_line_magic" | "run_cell_magic"),
                    [ast.Constant("btw" | "side"), *rest],
                ):
                    asked += rest
                case function, _ if self._asks(function, is_called=True):
                    asked += arguments
                case _, [function, *rest] if self._asks(function):
                    asked += rest
        return asked

    def _asks(self, function: ast.expr, *, is_called: bool = False) -> bool:
        match function:
            case ast.Attribute(owner, "btw"):
                # Unless it is called, it may well be a table's column.
                return is_called or self._is_session(owner)
            case ast.Attribute(owner, "ask"):
                return self._is_thread(owner, is_called=is_called)
            case ast.Name(name) | ast.Attribute(attr=name):
                return name in self._askers
        return False

    def _opens(self, node: ast.Attribute) -> bool:
        return node.attr in _OPENERS and self._is_session(node.value)

    def _is_thread(self, owner: ast.expr, *, is_called: bool) -> bool:
        """An object of unknown origin counts if it is asked, but `quote.ask` may be a price."""
        name, path = root_name(owner), _path(owner)
        if name in self._threads or _SIDE_NAME.search(path):
            return is_called or name in self.holders or self._is_session(owner)
        return is_called and not self._is_session(owner) and not self._assignments(name)

    def _is_session(self, owner: ast.expr) -> bool:
        made = (value for step in self._assignments(root_name(owner)) for value in step.values)
        return any(_SESSION_NAME.search(_path(each)) for each in (owner, *made))

    def _assignments(self, name: str) -> list[Step]:
        if name not in self._found_assignments:
            sources = (s for s in self._sources if name and name in s and _mentions(s, {name}))
            steps = (step for source in sources for step in steps_of(source) or ())
            self._found_assignments[name] = [s for s in steps if name in s.assigned | s.filled]
        return self._found_assignments[name]


def _mentions(source: str, names: set[str]) -> bool:
    present = (name for name in names if name in source)
    return any(_pattern_of(name).search(source) for name in present) or (
        "Out" in names and bool(_NUMBERED_RESULT.search(source))
    )


@lru_cache(maxsize=1024)
def _pattern_of(name: str) -> re.Pattern[str]:
    # With the name first, the search is many times quicker than with a word boundary before it.
    return re.compile(rf"{name}(?<!\w{name})\b")


def _as_result(name: str) -> str:
    """`_5` is `Out[5]`."""
    return "Out" if name[0] == "_" and name[1:].isdecimal() else name


def _names(parts: Iterable[ast.expr]) -> set[str]:
    return {part.id for part in parts if isinstance(part, ast.Name)}


def _path(node: ast.expr) -> str:
    """`a b c`, for `a.b[0].c()`."""
    match node:
        case ast.Attribute(owner, name):
            return f"{_path(owner)} {name}"
        case ast.Call(inner) | ast.Subscript(inner) | ast.Await(inner):
            return _path(inner)
    return root_name(node)


def _is_text(node: ast.AST) -> bool:
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_string or isinstance(node, ast.JoinedStr)


def _texts(node: ast.AST) -> Iterator[ast.expr]:
    """Every string literal in an expression."""
    unread = [node]
    while unread:
        if isinstance(node := unread.pop(), ast.expr) and _is_text(node):
            yield node
        else:
            unread += ast.iter_child_nodes(node)


def _text_parts_of(step: Step) -> list[ast.expr]:
    """The parts of the text that the step assigns, or adds to a container."""
    match step.values:
        case [ast.Call(ast.Attribute(), arguments)] if step.filled:
            return [part for argument in arguments for part in _text_parts(argument)]
    read = (v for v in step.values if not isinstance(getattr(v, "ctx", None), ast.Store))
    return [part for value in read for part in _text_parts(value)]


def _text_parts(node: ast.expr) -> Iterator[ast.expr]:
    """The literals and names that a text is put together from, but not the data that it quotes."""
    unread = [node]
    while unread:
        match node := unread.pop():
            case ast.BinOp(left, ast.Add(), right) | ast.IfExp(body=left, orelse=right):
                unread += [left, right]
            case ast.BinOp(inner) | ast.Subscript(inner) | ast.Starred(inner):
                unread.append(inner)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(values=items):
                unread += items
            case ast.ListComp(inner, generators) | ast.GeneratorExp(inner, generators):
                unread += [inner, *(generator.iter for generator in generators)]
            case ast.Call(ast.Attribute(owner, name), items) if name in _TEXT_METHODS:
                unread += [owner, *(items if name == "join" else [])]
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), items) if (
                name in _TEXT_FUNCTIONS
            ):
                unread += items
            case _ if isinstance(node, ast.Name) or _is_text(node):
                yield node
