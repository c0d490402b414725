"""A large input beside a tenth of it.

Ten times the work may cost ten times as much, so a ratio down to 0.1x is in order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .bench import Bench, report


class Figure(NamedTuple):
    name: str
    value: float
    unit: str = "ms"


Figures = Iterator[Figure]


def compare(bench: Bench, subject: str, size: int, measure: Callable[[int], Figures]) -> None:
    # A new Host, which is not holding the sessions of the subjects before.
    bench.home.stop_host()
    size = bench.size(size)
    tenth = {} if bench.quick else {each.name: each.value for each in measure(size // 10)}
    for name, value, unit in measure(size):
        beside = [tenth[name]] if tenth else []
        report(f"{subject}: {name}", [value], beside, against="a tenth:", unit=unit)
    bench.model.reset()
