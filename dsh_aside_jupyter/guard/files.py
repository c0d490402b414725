"""Lines of a file as a model may see them."""

from __future__ import annotations

import itertools
from pathlib import Path

from ..probe.cutting import clip
from ..probe.masking import Masker

#: DSH's own limit.
LINE_LIMIT = 2000
# A line can be a secret because of those around it, as in a private key, or of a table's head.
_LINES_AROUND = 60
_HEAD_LINES = 5
# Enough to hold all of a secret that DSH's limit would cut through.
_BYTES_PER_LINE = 6 * LINE_LIMIT


def masked_lines(path: Path, found: dict[int, str], masker: Masker) -> dict[int, str]:
    """The lines that DSH has `found`, by their numbers, each masked where it stands in the file."""
    wanted = set(range(1, _HEAD_LINES + 1))
    for number in found:
        if number - 1 in found:
            wanted.add(number + _LINES_AROUND)
        else:
            wanted.update(range(number - _LINES_AROUND, number + _LINES_AROUND + 1))
    with path.open("rb") as file:
        raw = {
            number: line[:_BYTES_PER_LINE].rstrip(b"\r\n").decode(errors="replace")
            for number, line in enumerate(itertools.islice(file, max(wanted)), 1)
            if number in wanted
        }
    masked = dict(zip(raw, masker.mask("\n".join(raw.values())).split("\n"), strict=False))

    def shown(number: int, text: str) -> str:
        if number not in raw or raw[number][: LINE_LIMIT // 2] != text[: LINE_LIMIT // 2]:
            # The file has changed since, or DSH has decoded it in another way.
            return masker.mask(text)
        return text if masked[number] == raw[number] else clip(masked[number], LINE_LIMIT)

    return {number: shown(number, text) for number, text in found.items()}


def notebook_lines(path: Path, masker: Masker) -> list[str]:
    """A notebook as its cells, without the side questions and answers that it holds."""
    # Few calls need it, and every first call would wait for it.
    from ..notebook.saved_file import read_as_cells

    return [clip(line, LINE_LIMIT) for line in read_as_cells(path, masker).split("\n")]
