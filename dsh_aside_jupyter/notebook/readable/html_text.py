"""The text that a reader sees in some HTML."""

from __future__ import annotations

from html.parser import HTMLParser

_LINE_TAGS = {"br", "caption", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "table"}
_WIDEST_SPAN = 100


def html_text(html: str) -> str:
    reader = _HtmlText()
    # A browser takes these for comments. Some versions of Python's parser raise on them.
    reader.feed(html.replace("<![", "<! ["))
    reader.close()
    lines = (" ".join(line.split()) for line in "".join(reader.pieces).split("\n"))
    return "\n".join(filter(None, lines))


class _HtmlText(HTMLParser):
    """Each cell of a table ends in `|`, once for each row and column that it spans."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._row = self._column = self._width = 0
        #: For each column, the last row that a cell from above covers.
        self._covered: dict[int, int] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self._row, self._column = self._row + 1, 0
        if tag == "tr" or tag in _LINE_TAGS:
            self.pieces.append("\n")
        if tag in ("td", "th"):
            while self._covered.get(self._column, 0) >= self._row > 0:
                self.pieces.append(" | ")
                self._column += 1
            spans = {key: int(n) for key, n in attrs if n and n.isdecimal() and len(n) < 6}
            self._width = min(spans.get("colspan", 1), _WIDEST_SPAN)
            for _ in range(self._width):
                self._covered[self._column] = self._row + spans.get("rowspan", 1) - 1
                self._column += 1

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th"):
            self.pieces.append(" | " * self._width)
        elif tag in _LINE_TAGS:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data.replace("\n", " "))
