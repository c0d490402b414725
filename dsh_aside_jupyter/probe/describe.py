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
from itertools import islice
from typing import Any

from .cutting import one_line
from .expressions import NotDescribable
from .masking import Masker
from .variables import error_line, summary

SECONDS = 2
_LONGEST = 20_000
_ITEMS = 30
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
        self._timer.start()
        self._thread.start()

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
    # Polars and the tensor libraries shorten their own output.
    return _Shortened(masker).repr(value)


def _pandas(frame: Any, masker: Masker) -> str:
    frame = frame.iloc[:, :_ITEMS]

    def cell(value: object) -> str:
        return one_line(masker.clip(str(value), 200), 60)

    # Masked cell by cell, since pandas would cut a long secret to a part that masking misses.
    formatters = [cell] * frame.shape[1]
    sections = [frame.to_string(max_rows=10, formatters=formatters)]
    if 0 < frame.size <= _SUMMARISED_CELLS:
        missing = frame.isna().sum()
        sections.append(f"Missing values: {missing[missing > 0].to_dict() or 'none'}")
        if (numbers := frame.select_dtypes("number")).size:
            sections.append(numbers.describe().to_string())
    return "\n".join(sections)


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
            + (f": {self.repr1(items[key], level)}" if isinstance(items, Mapping) else "")
            for key in islice(items, _ITEMS)
        ]
        return "{" + ", ".join(shown + ["…"] * (len(items) > _ITEMS)) + "}"
