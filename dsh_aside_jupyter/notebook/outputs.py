"""A cell's outputs, reduced to what a model can use."""

from __future__ import annotations

import base64
import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from . import failures
from .hiding.lines import without_quotations
from .readable import plain

#: The MIME type of our own outputs.
OUR_OUTPUT = "application/vnd.dsh-aside+json"
#: Stands for output that may repeat a side question or its answer.
WITHHELD = "[hidden output of a side conversation]"

_KEPT_CHARACTERS = 20_000
_KEPT_IMAGES = 4
_KEPT_DISPLAYS = 5
# Printing only appends to a list. This much is drawn, as a screen would, in one go.
_UNDRAWN_CHARACTERS = 50_000
_LONGEST_WRITE = 2_000_000
_HTML_PER_CHARACTER = 5
_SHORTEST_DISPLAY = 100


def _joined(text: object) -> str:
    """A notebook may store text as a list of lines. No method of a subclass of `str` is run."""
    if isinstance(text, str):
        return str.__str__(text)
    if type(text) is list or type(text) is tuple:
        return "".join(text)
    raise TypeError(f"Expected text, and got {type(text).__name__}.")


@dataclass(frozen=True)
class _Display:
    """A rich output. Its HTML is parsed only once someone wants the text."""

    start: str
    html: tuple[str, ...] = ()
    is_markdown: bool = False

    def __len__(self) -> int:
        """An estimate of the text's length. The minimum bounds how many displays are kept."""
        estimate = len(self.start) + sum(map(len, self.html)) // _HTML_PER_CHARACTER
        return max(estimate, _SHORTEST_DISPLAY)

    @cached_property
    def text(self) -> str:
        try:
            return f"{self.start}{plain.from_html(self.html) if self.html else ''}\n"
        except Exception as error:
            return f"{self.start}{failures.report(error)}\n"


_Piece = str | _Display


@dataclass(frozen=True)
class _Ends:
    """The start and the end of a text. It is replaced whole, so other threads need no lock."""

    head: tuple[_Piece, ...] = ()
    tail: tuple[_Piece, ...] = ()
    room: int = _KEPT_CHARACTERS
    is_cut: bool = False
    #: What has been printed since, with its control characters.
    undrawn: list[str] = field(default_factory=list)

    def plus(self, piece: _Piece) -> _Ends:
        head, room, is_cut = self.head, self.room, self.is_cut
        if piece and room > 0:
            start, rest = (piece[:room], piece[room:]) if isinstance(piece, str) else (piece, "")
            head, room, piece = (*head, start), room - len(start), rest
        tail = [*self.tail, piece] if piece else list(self.tail)
        surplus = sum(map(len, tail)) - _KEPT_CHARACTERS
        while tail and len(tail[0]) <= surplus:
            surplus, is_cut = surplus - len(tail.pop(0)), True
        if surplus > 0 and isinstance(tail[0], str):
            tail[0], is_cut = tail[0][surplus:], True
        return _Ends(head, tuple(tail), room, is_cut)


class Outputs:
    """Keeps the start and the end of a cell's text, however much it prints."""

    def __init__(self) -> None:
        self._error = ""
        self._quotable: Mapping[str, bool] = {}
        self._shows_markdown = True
        #: Whether something was left out because it belongs to a side conversation.
        self.has_withheld = False
        self.clear()

    def clear(self, wait: bool = False) -> None:
        """As `clear_output` does: with `wait`, only when something comes to replace it."""
        self._is_outdated = wait
        if wait:
            return
        #: Media type and base64.
        self.images: list[tuple[str, str]] = []
        self._ends = _Ends()
        self._undrawn_size = 0
        self._last_note = ""
        #: The latest state of each display that can be updated.
        self._displays: dict[str, _Display] = {}

    @classmethod
    def from_nbformat(cls, items: Iterable[Any]) -> Outputs:
        """An output that cannot be read costs only itself."""
        outputs = cls()
        for item in items:
            try:
                outputs._add_item(item)
            except Exception as error:
                outputs.note(failures.report(error))
        return outputs

    @property
    def text(self) -> str:
        """Not yet masked. `plain.masked` has to see it before a model does."""
        ends = self._ends
        ends = ends.plus(plain.from_terminal("".join(ends.undrawn.copy())))
        head, tail = self._text_of(ends.head), self._text_of(ends.tail)
        text = plain.join_at_words(head, tail, plain.ROUGH_CUT) if ends.is_cut else head + tail
        text += self._text_of(self._displays.copy().values())
        return without_quotations(text, self._quotable).strip("\n")

    @property
    def error(self) -> str:
        """The traceback, without colours."""
        return self._error and without_quotations(plain.from_terminal(self._error), self._quotable)

    @error.setter
    def error(self, traceback: str) -> None:
        self._error = traceback

    def hiding(self, quotable: Mapping[str, bool]) -> Outputs:
        """A copy that leaves out these lines of source wherever it quotes them."""
        duplicate = copy.copy(self)
        duplicate._quotable = quotable
        return duplicate

    def without_markdown(self) -> Outputs:
        """For a cell with one of our magics, whose answers a batch run saves as Markdown."""
        duplicate = copy.copy(self)
        duplicate._shows_markdown = False
        return duplicate

    def withheld(self) -> Outputs:
        """Outputs that only say that there were some."""
        outputs = Outputs()
        if self.text or self.images:
            outputs.withhold()
        outputs.error = self._error and WITHHELD
        return outputs

    def withhold(self) -> None:
        self.has_withheld = True
        self.note(WITHHELD)

    def note(self, remark: str) -> None:
        """Add a line of our own, unless it would only repeat the last."""
        if remark != self._last_note or self._is_outdated:
            last = self._ends.undrawn[-1:]
            self.write(f"\n{remark}\n" if last and last[0][-1:] not in "\n" else f"{remark}\n")
            self._last_note = remark

    def write(self, text: str) -> None:
        if self._is_outdated:
            self.clear()
        text = text if type(text) is str else _joined(text)
        self._ends.undrawn.append(text)
        self._undrawn_size += len(text) + 1
        self._last_note = ""
        if self._undrawn_size > _UNDRAWN_CHARACTERS:
            self._draw()

    def update(self, bundle: Mapping[str, Any], display_id: str) -> None:
        """An update of another cell's display is not this cell's output."""
        if display_id in self._displays:
            self.add_bundle(bundle, display_id)

    def add_bundle(self, bundle: Mapping[str, Any], display_id: str = "") -> None:
        if _is_ours(bundle):
            return
        if self._is_outdated:
            self.clear()
        if kind := next((kind for kind in ("image/png", "image/jpeg") if kind in bundle), None):
            self.images = [*self.images[1 - _KEPT_IMAGES :], (kind, _base64(bundle[kind]))]
        display = _display(bundle)
        has_room = display_id in self._displays or len(self._displays) < _KEPT_DISPLAYS
        if display_id and has_room and len(display) <= _KEPT_CHARACTERS:
            self._displays[display_id] = display
        elif display.html or display.is_markdown:
            ends, self._undrawn_size, self._last_note = self._ends, 0, ""
            self._ends = ends.plus(plain.from_terminal("".join(ends.undrawn))).plus(display)
        else:
            self.write(display.text)

    def _add_item(self, item: Mapping[str, Any]) -> None:
        if "traceback" in item:
            lines = item["traceback"] or [f"{item.get('ename', 'Error')}: {item.get('evalue', '')}"]
            self.error = lines if isinstance(lines, str) else "\n".join(lines)
        elif "data" in item:
            self.add_bundle(item["data"])
        else:
            self.write(item["text"])

    def _draw(self) -> None:
        """Keep only what the screen shows, so that redrawing a line uses up no room."""
        ends, self._undrawn_size = self._ends, 0
        taken = ends.undrawn.copy()
        finished, last = plain.split_terminal(_both_ends("".join(taken), _LONGEST_WRITE))
        if len(last) > _KEPT_CHARACTERS:
            finished, last = finished + plain.from_terminal(last), ""
        # Another thread may have printed meanwhile.
        self._ends = replace(ends.plus(finished), undrawn=[last, *ends.undrawn[len(taken) :]])

    def _text_of(self, pieces: Iterable[_Piece]) -> str:
        return "".join(
            piece if isinstance(piece, str) else plain.from_terminal(piece.text)
            for piece in pieces
            if isinstance(piece, str) or self._shows_markdown or not piece.is_markdown
        )


def _both_ends(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit // 2] + plain.ROUGH_CUT + text[-limit // 2 :]


def _is_ours(bundle: Mapping[str, Any]) -> bool:
    """A batch run's answer has no type of its own. It is a quoted question, in both text forms."""
    if OUR_OUTPUT in bundle:
        return True
    markdown = _joined(bundle.get("text/markdown") or "")
    return markdown.startswith("> **") and markdown == _joined(bundle.get("text/plain") or "")


def _base64(image: object) -> str:
    if isinstance(image, bytes | bytearray | memoryview):
        return base64.b64encode(bytes(image)).decode()
    return _joined(image).replace("\n", "").replace("\r", "")


def _display(bundle: Mapping[str, Any]) -> _Display:
    markdown = _joined(bundle.get("text/markdown") or "")
    text = _both_ends(markdown or _joined(bundle.get("text/plain") or ""), 2 * _KEPT_CHARACTERS)
    # The text form of a rich output is often only its object's name.
    rich = [kind for kind in bundle if kind not in ("text/plain", "text/markdown")]
    label = f"[{rich[0]} output] " if rich and text[:1] in ("<", "") else ""
    if label and "text/html" in bundle:
        return _Display(label, plain.bounded_html(_joined(bundle["text/html"])), bool(markdown))
    return _Display(label + text, is_markdown=bool(markdown))
