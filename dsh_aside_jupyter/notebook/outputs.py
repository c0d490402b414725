"""A cell's outputs, reduced to what a model can use."""

from __future__ import annotations

import base64
import re
from collections import deque
from collections.abc import Mapping
from typing import Any

from . import plain

#: The MIME type of our own outputs.
OUR_OUTPUT = "application/vnd.dsh-aside+json"

_KEPT_CHARACTERS = 20_000
_KEPT_IMAGES = 4
_KEPT_DISPLAYS = 5


def _joined(text: str | list[str]) -> str:
    """A notebook may store text as a list of lines."""
    return text if isinstance(text, str) else "".join(text)


class Outputs:
    """Keeps the start and the end of a cell's text, however much it prints."""

    def __init__(self) -> None:
        self.error = ""
        self.clear()

    def clear(self, wait: bool = False) -> None:
        """As `clear_output` does: with `wait`, only when something comes to replace it."""
        self._is_outdated = wait
        if wait:
            return
        #: Media type and base64.
        self.images: list[tuple[str, str]] = []
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._head_size = self._tail_size = 0
        self._is_cut = False
        #: The latest text of each display that can be updated.
        self._displays: dict[str, str] = {}

    @classmethod
    def from_nbformat(cls, items: list[dict[str, Any]]) -> Outputs:
        outputs = cls()
        for item in items:
            if "traceback" in item:
                outputs.error = "\n".join(item["traceback"])
            elif "data" in item:
                outputs.add_bundle(item["data"])
            else:
                outputs.write(_joined(item["text"]))
        return outputs

    @property
    def text(self) -> str:
        head, tail = "".join(self._head), "".join(self._tail.copy())
        if self._is_cut:
            # Between words, so that no half of a secret is left where masking would miss it.
            head, tail = re.sub(r"^\S*", "", head[::-1])[::-1], re.sub(r"^\S*", " […cut…] ", tail)
        displays = "".join(self._displays.copy().values())
        return plain.from_terminal(head + tail + displays).strip("\n")

    def write(self, text: str) -> None:
        if self._is_outdated:
            self.clear()
        if (room := _KEPT_CHARACTERS - self._head_size) > 0:
            self._head.append(text[:room])
            self._head_size += len(text)
            text = text[room:]
        if text:
            self._is_cut |= len(text) > _KEPT_CHARACTERS
            self._tail.append(text := text[-_KEPT_CHARACTERS:])
            self._tail_size += len(text)
            while self._tail_size - len(self._tail[0]) >= _KEPT_CHARACTERS:
                self._tail_size -= len(self._tail.popleft())
                self._is_cut = True

    def update(self, bundle: Mapping[str, Any], display_id: str) -> None:
        """An update of another cell's display is not this cell's output."""
        if display_id in self._displays:
            self.add_bundle(bundle, display_id)

    def add_bundle(self, bundle: Mapping[str, Any], display_id: str = "") -> None:
        if OUR_OUTPUT in bundle:
            return
        if self._is_outdated:
            self.clear()
        image_type = next((kind for kind in ("image/png", "image/jpeg") if kind in bundle), None)
        if image_type:
            data = bundle[image_type]
            encoded = base64.b64encode(data).decode() if isinstance(data, bytes) else _joined(data)
            self.images = [
                *self.images[1 - _KEPT_IMAGES :],
                (image_type, encoded.replace("\n", "")),
            ]
        text = _joined(bundle.get("text/markdown") or bundle.get("text/plain", ""))
        # The text form of a rich output is often only its object's name.
        rich = [kind for kind in bundle if kind not in ("text/plain", "text/markdown")]
        label = f"[{rich[0]} output] " if rich and text[:1] in ("<", "") else ""
        if label and "text/html" in bundle:
            text = plain.from_html(_joined(bundle["text/html"]))
        has_room = display_id in self._displays or len(self._displays) < _KEPT_DISPLAYS
        if display_id and has_room and len(text) <= _KEPT_CHARACTERS:
            self._displays[display_id] = f"{label}{text}\n"
        else:
            self.write(f"{label}{text}\n")
