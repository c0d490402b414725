"""A bounded description of an object, with values. This does run the object's own code."""

from __future__ import annotations

import base64
import concurrent.futures
import contextlib
import ctypes
import inspect
import io
import reprlib
import sys
import threading
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from .cutting import one_line
from .debugger import hide_from_debugger
from .expressions import NotDescribable
from .lookups import item_of
from .masking import MASK, Masker, is_secret_cell
from .variables import error_line, summary

SECONDS = 2
_LONGEST = 20_000
_ITEMS = 30
_ROWS = 10
_SUMMARISED_CELLS = 2_000_000
_FIGURE_PIXELS = 1200


@dataclass(frozen=True)
class Description:
    text: str
    #: A figure, as a PNG in base64.
    png: str | None = None


def describe(find: Callable[[], object], masker: Masker) -> concurrent.futures.Future[Description]:
    """Start describing the object that `find` returns. The future never holds an error."""
    return _Describing(find, masker).made


class _Describing:
    """Works on a thread of its own, so that an object that raises or hangs costs one line."""

    def __init__(self, find: Callable[[], object], masker: Masker) -> None:
        self._masker = masker
        self.made: concurrent.futures.Future[Description] = concurrent.futures.Future()
        self._thread = threading.Thread(target=self._make, args=[find], daemon=True)
        self._timer = threading.Timer(SECONDS, self._give_up)
        self._timer.daemon = True
        for thread in (self._timer, self._thread):
            hide_from_debugger(thread)
            thread.start()

    def _make(self, find: Callable[[], object]) -> None:
        # The suppression also takes the exception with which `_give_up` ends this thread.
        with contextlib.suppress(SystemExit):
            try:
                content = _describe(find(), self._masker)
            except NotDescribable as error:
                content = Description(f"[not described: {error}]")
            except BaseException as error:
                line = one_line(self._masker.clip(error_line(error), 400), 200)
                content = Description(f"[not described: it raised {line}]")
            self._timer.cancel()
            self._finish(Description(self._masker.clip(content.text, _LONGEST), content.png))

    def _give_up(self) -> None:
        if self._finish(Description(f"[not described: it took more than {SECONDS} s]")):
            # Or an endless loop would slow every later cell.
            thread_id = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(SystemExit))

    def _finish(self, content: Description) -> bool:
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self.made.set_result(content)
            return True
        return False


def _is(value: object, module: str, *names: str) -> bool:
    """`isinstance`, for a library that we must not be the one to import."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, n) for n in names))


def _describe(value: Any, masker: Masker) -> Description:
    if _is(value, "matplotlib.axes", "Axes"):
        value = value.figure
    if _is(value, "matplotlib.figure", "Figure"):
        png = io.BytesIO()
        value.savefig(
            png, format="png", dpi=min(100, _FIGURE_PIXELS / max(value.get_size_inches()))
        )
        encoded = base64.b64encode(png.getvalue()).decode()
        return Description("matplotlib.Figure, attached as an image", encoded)
    return Description(f"{summary(value)}\n{_values(value, masker)}")


def _values(value: Any, masker: Masker) -> str:
    if _is(value, "pandas", "DataFrame", "Series"):
        return _pandas(value.to_frame() if value.ndim == 1 else value, masker)
    if _is(value, "polars", "DataFrame", "Series"):
        return _polars(value.to_frame() if _is(value, "polars", "Series") else value, masker)
    if _is(value, "polars", "LazyFrame"):
        return f"Not collected. Its plan:\n{value.explain(optimized=False)}"
    if _is(value, "numpy", "ndarray"):
        return _numpy(value)
    if inspect.isroutine(value) or inspect.isclass(value):
        try:
            return inspect.getsource(value)
        except (OSError, TypeError):
            return inspect.getdoc(value) or repr(value)
    if inspect.getattr_static(type(value), "__repr__") is object.__repr__:
        return f"Attributes: {', '.join(name for name in dir(value) if name[:1] != '_')}"
    # The tensor libraries shorten their own output.
    return _Shortened(masker).repr(value)


def _cell(masker: Masker, label: object, value: object) -> str:
    """Masked on its own, since a frame would cut a long secret to a part that masking misses."""
    if _is_secret_under(label, value):
        return MASK
    return one_line(masker.clip(str(value), 200), 60)


def _is_secret_under(label: object, value: object) -> bool:
    names = label if isinstance(label, tuple) else (label,)
    return any(isinstance(name, str) and is_secret_cell(name, str(value)) for name in names)


def _pandas(frame: Any, masker: Masker) -> str:
    frame = frame.iloc[:, :_ITEMS]
    formatters = [partial(_cell, masker, column) for column in frame.columns]
    sections = [_without_labelled_secrets(frame).to_string(max_rows=_ROWS, formatters=formatters)]
    if 0 < frame.size <= _SUMMARISED_CELLS:
        missing = frame.isna().sum()
        sections.append(f"Missing values: {missing[missing > 0].to_dict() or 'none'}")
        numbers = frame.select_dtypes("number")
        # The least and the greatest of a column of numeric passwords are two of the passwords.
        numbers = numbers.loc[:, [not _is_secret_under(*each) for each in numbers.max().items()]]
        if numbers.size:
            sections.append(numbers.describe().to_string())
    return "\n".join(sections)


def _without_labelled_secrets(frame: Any) -> Any:
    """The rows to show, where a row's label may name a secret, as it does in `users.iloc[0]`."""
    if len(frame) > 2 * _ROWS:
        frame = frame.iloc[[*range(_ROWS), *range(-_ROWS, 0)]]
    is_secret = [
        [_is_secret_under(label, value) for value in values]
        for label, *values in frame.itertuples(name=None)
    ]
    if any(map(any, is_secret)):
        frame = frame.astype(object).mask(sys.modules["numpy"].array(is_secret), MASK)
    if any(_is_secret_under(tuple(frame.index.names), label) for label in frame.index):
        frame = frame.set_axis([MASK] * len(frame))
    return frame


def _polars(frame: Any, masker: Masker) -> str:
    polars = sys.modules["polars"]
    heading = ""
    if frame.height > _ROWS:
        heading = f"The first and the last {_ROWS // 2} rows:\n"
        frame = polars.concat([frame.head(_ROWS // 2), frame.tail(_ROWS // 2)])
    # Polars prints only the columns at each end of a wide frame.
    ends = dict.fromkeys(frame.columns[:_ITEMS] + frame.columns[-_ITEMS:])
    cells = {
        name: [_cell(masker, name, "null" if each is None else each) for each in frame[name]]
        for name in ends
    }
    masked = [polars.Series(name, shown) for name, shown in cells.items() if MASK in "".join(shown)]
    # The summary gives the shape of the whole, so the first line, with this shape, is left out.
    return heading + str(frame.with_columns(masked)).split("\n", 1)[-1]


def _numpy(array: Any) -> str:
    numpy = sys.modules["numpy"]
    text = str(numpy.array2string(array, threshold=200, edgeitems=3, max_line_width=120))
    if array.dtype.kind in "iuf" and 0 < array.size <= _SUMMARISED_CELLS:
        text += f"\nmin {array.min()}, max {array.max()}, mean {array.mean():.6g}"
    return text


class _Shortened(reprlib.Repr):
    """Unlike its base, it does not sort a whole dict or set, or hide that a repr raised."""

    def __init__(self, masker: Masker) -> None:
        super().__init__()
        self._masker = masker
        self.maxlevel = 3
        self.maxlist = self.maxtuple = self.maxdeque = self.maxarray = _ITEMS

    def repr1(self, x: Any, level: int) -> str:
        room = _LONGEST if level == self.maxlevel else 200
        if isinstance(x, str):
            return repr(self._masker.clip(x, room))
        if isinstance(x, bytes | bytearray):
            return self._masker.clip(repr(x[: room + _LONGEST]), room)
        if isinstance(x, Mapping | Set):
            return "{…}" if level <= 0 else self._unordered(x, level - 1)
        if type(x).__name__ in ("list", "tuple", "deque", "array"):
            return super().repr1(x, level)
        return self._masker.clip(repr(x), room)

    def _unordered(self, items: Mapping[object, object] | Set[object], level: int) -> str:
        shown = [
            self.repr1(key, level)
            + (f": {self.repr1(item_of(items, key), level)}" if isinstance(items, Mapping) else "")
            for key in islice(items, _ITEMS)
        ]
        return "{" + ", ".join(shown + ["…"] * (len(items) > _ITEMS)) + "}"
