"""The cells of a column whose header names a secret, in printed frames, tables and CSV."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .labels import Label
from .names import Hint, hint_of
from .spans import MASK, Span, lazy, line_before, line_end
from .values import is_random, is_secret

_WIDEST_HEADER = 4000
_DELIMITERS = "┆│┃|\t,;"
_BARS = "┆│┃|"
_BAR_CELL = lazy(r"(?:^|(?<=[┆│┃|]))[^┆│┃|]*")
_CSV_CELL = {
    delimiter: lazy(rf'(?:^|(?<={delimiter}))(?:"(?:[^"]|""){{0,2000}}"|[^{delimiter}]*)')
    for delimiter in "\t,;"
}
_COLUMN_NAME = lazy(r"""\s*(?:["'`*]*[^\s=(){}\[\]"'`]+(?: [^\s=(){}\[\]"'`]+){0,2}["'`*]*\s*)?""")
_LINE_NUMBER = lazy(r"^ *\d+(?:\t|: )")
_RULE = lazy(r"[\s\-=+:|┆│┃─━═╞╪╡┼├┤┡╇┩╌]*$")
_WORD = lazy(r"\S+")
_PLAIN_HEADER = lazy(r"[\w .%#/()-]+\\?\r?")
_SERIES_FOOTER = lazy(r", (?:Length: \d+, )?dtype: (?:object|str)")
_SERIES_ROW = lazy(r"\S+ {3,}(\S.*?)\s*")
_POLARS_SERIES = lazy(r"' \[\w+\]\r?\n\[")
_POLARS_ROW = lazy(r'\r?\n\s+(?:"([^\n]*?)"?|null|…)(?=\r?\n)')
_NOT_VALUES = frozenset(("<NA>", "NaT", "i64", "f64", "cat", "bool", "binary"))


def is_secret_cell(column: str, value: str) -> bool:
    """A `token` column usually holds words and a `key` column ids, so their values must tell."""
    hint = hint_of(column)
    if hint is Hint.STRONG:
        return value not in _NOT_VALUES and is_secret(column, value)
    return hint is Hint.FAIR and len(value) >= 8 and is_random(value) and is_secret(column, value)


def find_in_columns(text: str, labels: Iterable[Label]) -> Iterator[Span]:
    read_to = -1
    for label in sorted((each for each in labels if each.hint >= Hint.FAIR), key=lambda x: x.end):
        if _SERIES_FOOTER().match(text, label.end) and text.endswith("Name: ", 0, label.start):
            yield from _pandas_series(text, label)
        elif opening := _POLARS_SERIES().match(text, label.end):
            yield from _polars_series(text, label, opening.end())
        elif label.end > read_to:
            start = text.rfind("\n", 0, label.start) + 1
            read_to = line_end(text, label.end)
            if read_to - start > _WIDEST_HEADER:
                continue
            for column, (left, right), row_end in _cells_under(text, start, read_to):
                read_to = row_end
                if is_secret_cell(column, text[left:right].strip('"')):
                    yield left, right


def _rows(text: str, end: int) -> Iterator[tuple[int, str]]:
    """Each line below the one that ends at `end`, with its offset."""
    while end < len(text):
        start, end = end + 1, line_end(text, end + 1)
        yield start, text[start:end].rstrip("\r")


def _cells_under(text: str, start: int, end: int) -> Iterator[tuple[str, Span, int]]:
    """If this line is a header: each cell's column, its span, and the end of its row."""
    header = text[start:end].rstrip("\r")
    if "=" in header:
        return
    unnumbered = _LINE_NUMBER().sub("", header)
    header = header if "\t" in unnumbered or "," not in unnumbered else unnumbered
    delimiter = next((each for each in _DELIMITERS if each in header), None)
    if delimiter:
        above = text[text.rfind("\n", 0, max(0, start - 1)) + 1 : start]
        if above.count(delimiter) != header.count(delimiter):
            yield from _delimited(text, header, end, delimiter)
    elif "  " in header.rstrip() and _PLAIN_HEADER().fullmatch(header):
        yield from _aligned(text, header, end)


def _delimited(text: str, header: str, end: int, delimiter: str) -> Iterator[tuple[str, Span, int]]:
    is_code_or_prose = header.endswith(delimiter) or header[0] == " " or f"{delimiter} " in header
    if delimiter in ",;" and is_code_or_prose:
        return
    cell = _BAR_CELL() if delimiter in _BARS else _CSV_CELL[delimiter]()
    names = cell.findall(header)
    if not all(len(name) < 200 and _COLUMN_NAME().fullmatch(name.strip()) for name in names):
        return
    # One word before a bar is an alternative in a pattern, or a command in a pipeline.
    if len(names) == 2 and not names[1].strip():
        return
    names = [name.strip(" \"'`*") for name in names]
    columns = {index: name for index, name in enumerate(names) if hint_of(name) >= Hint.FAIR}
    has_rows = False
    for start, row in _rows(text, end) if columns else ():
        if row and not has_rows and _RULE().match(row):
            continue
        cells = list(cell.finditer(row))
        if len(cells) != len(names):
            return
        has_rows = has_rows or delimiter != "┆"
        for index, name in columns.items():
            left = start + cells[index].end() - len(cells[index][0].lstrip())
            yield name, (left, left + len(cells[index][0].strip())), start + len(row)


def _aligned(text: str, header: str, end: int) -> Iterator[tuple[str, Span, int]]:
    """Columns that are lined up with spaces: on the right by pandas, on the left by most tools."""
    names = list(_WORD().finditer(header.rstrip("\\ ")))
    columns = [index for index, name in enumerate(names) if hint_of(name[0]) >= Hint.FAIR]
    is_left_aligned = len(names) > 1 and "  " in header.strip() and not header.startswith("    ")
    for number, (start, row) in enumerate(_rows(text, end) if columns else ()):
        if number == 0 and row and (_RULE().match(row) or _is_index_name(row, header, names)):
            continue
        if row.startswith("..") and not row.strip(". "):
            continue
        # The mask has another width than the value, so a masked row is no longer lined up.
        if MASK in row:
            return
        if row[:1].strip() and all(_is_edge(row, name.end(), name.end() - 1) for name in names):
            for index in columns:
                left = names[index - 1].end() if index else len(row.partition(" ")[0])
                right = names[index].end()
                value = row[left:right].strip().rpartition("  ")[2]
                yield names[index][0], (start + right - len(value), start + right), start + len(row)
        elif is_left_aligned and all(_is_edge(row, n.start() - 1, n.start()) for n in names):
            for index in columns:
                left = start + names[index].start()
                right = names[index + 1].start() if index + 1 < len(names) else len(row)
                value = row[names[index].start() : right].rstrip()
                yield names[index][0], (left, left + len(value)), start + len(row)
        else:
            return


def _is_index_name(row: str, header: str, names: list[re.Match[str]]) -> bool:
    return len(row) == len(header) and 0 < len(row.rstrip()) < names[0].start()


def _is_edge(row: str, outside: int, inside: int) -> bool:
    return bool(row[inside : inside + 1].strip()) and not row[max(0, outside) : outside + 1].strip()


def _pandas_series(text: str, label: Label) -> Iterator[Span]:
    """A series is printed with its name below its values."""
    end = label.start - len("\nName: ")
    while end > 0 and text[end] == "\n":
        line = line_before(text, end)
        start = end - len(line)
        row = _SERIES_ROW().fullmatch(line)
        if (not row and line.strip(". ")) or "Name: " in line:
            return
        if row and is_secret_cell(label.name, row[1]):
            yield start + row.start(1), start + row.end(1)
        end = start - 1 if line else 0


def _polars_series(text: str, label: Label, at: int) -> Iterator[Span]:
    while row := _POLARS_ROW().match(text, at):
        at = row.end()
        if row[1] and is_secret_cell(label.name, row[1]):
            yield row.span(1)
