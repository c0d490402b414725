"""A variable's name, type and shape, found without running any of the user's code.

So only exact types are measured: a subclass may override `shape` or `__len__`.
"""

from __future__ import annotations

import re
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from .near_names import NearNames

_COLUMNS = 30
_SEARCHED_COLUMNS = 2000
_SEARCHED_TABLES = 5
_TABLES = (("pandas", "DataFrame"), ("polars", "DataFrame"))
_SIZED = (str, bytes, list, tuple, set, frozenset, dict, deque, Counter, OrderedDict, defaultdict)


def type_name(value: object) -> tuple[str, str]:
    """The top package and the name of the value's type. Even a metaclass is not consulted."""
    kind = type(value)
    module = type.__dict__["__module__"].__get__(kind)
    package = module.partition(".")[0] if type(module) is str else ""
    return package, type.__dict__["__name__"].__get__(kind)


def error_line(error: BaseException) -> str:
    """Not by `str(error)`, which may be the user's code."""
    return f"{type(error).__name__}: {' '.join(word for word in error.args if type(word) is str)}"


def summary(value: Any) -> str:
    package, name = type_name(value)
    label = name if package in ("builtins", "__main__") else f"{package}.{name}"
    if any(type(value) is sized for sized in _SIZED):
        return f"{label}, length {len(value)}"
    if type(value) is types.ModuleType:
        return f"module {vars(value).get('__name__')}"
    if measure := _MEASURES.get((package, name)):
        try:
            return f"{label}, {measure(value)}"
        except Exception:  # Another thread is changing it, or its library has changed.
            return label
    return label


def listing(variables: Mapping[str, object], code: str, budget: int) -> dict[str, str]:
    """A line for as many variables as fit: those that `code` names, then the newest.

    A wide table also lists those of its later columns that `code` names, or nearly names.
    """
    near, searches = NearNames(code), _SEARCHED_TABLES
    words = dict.fromkeys(re.findall(r"\w+", code))
    lines: dict[str, str] = {}
    for name in {**words, **dict.fromkeys(reversed(list(variables)))}:
        if name in variables:
            line = f"{name}: {summary(variables[name])}"
            if searches and (later := _later_columns(variables[name])):
                line, searches = line + _near_columns(later, near), searches - 1
            budget -= len(line) + 1
            if budget < 0:
                break
            lines[name] = line
    return lines


def _later_columns(table: Any) -> dict[str, tuple[object, object]]:
    """The label and dtype of each column that the summary leaves out, by the label's text."""
    if type_name(table) not in _TABLES:
        return {}
    try:
        if table.shape[1] <= _COLUMNS:
            return {}
        labels = list(table.columns[_COLUMNS:_SEARCHED_COLUMNS])
        dtypes = list(table.dtypes)[_COLUMNS:]
    except Exception:  # As in `summary`, which has then given the table's type alone.
        return {}
    return {
        label if type(label) is str else _label(label): (label, dtype)
        for label, dtype in zip(labels, dtypes, strict=False)
    }


def _near_columns(later: dict[str, tuple[object, object]], near: NearNames) -> str:
    pairs = [f"{_label(later[text][0])} {_dtype(later[text][1])}" for text in near.among(later)]
    return f", among them {', '.join(pairs)}" if pairs else ""


def _columns(names: Iterable[object], dtypes: Iterable[object], count: int) -> str:
    pairs = (f"{_label(name)} {_dtype(dtype)}" for name, dtype in zip(names, dtypes, strict=False))
    more = f", […{count - _COLUMNS} more]" if count > _COLUMNS else ""
    return f"columns: {', '.join(pairs)}{more}"


def _label(name: object) -> str:
    if type(name) is tuple:
        return f"({', '.join(map(_label, name))})"
    package, kind = type_name(name)
    is_plain = type(name) is str or type(name) is int or package in ("numpy", "pandas", "datetime")
    return repr(name)[:60] if is_plain else f"<{kind}>"


def _dtype(dtype: Any) -> str:
    package, name = type_name(dtype)
    if package == "numpy":
        return _numpy_dtype(dtype)
    # A polars enum prints its categories, which are values.
    return str(dtype).partition("(")[0] if package in ("pandas", "polars", "torch") else name


@lru_cache(maxsize=256)
def _numpy_dtype(dtype: object) -> str:
    return str(dtype)[:60]


def _array(value: Any) -> str:
    return f"shape {tuple(value.shape)}, {_dtype(value.dtype)}"


def _pandas_frame(frame: Any) -> str:
    shape = frame.shape
    return f"shape {shape}, {_columns(frame.columns[:_COLUMNS], frame.dtypes.values, shape[1])}"


def _polars_frame(frame: Any) -> str:
    return f"shape {frame.shape}, {_columns(frame.columns[:_COLUMNS], frame.dtypes, frame.width)}"


_MEASURES: dict[tuple[str, str], Callable[[Any], str]] = {
    ("pandas", "DataFrame"): _pandas_frame,
    ("polars", "DataFrame"): _polars_frame,
    ("pandas", "Series"): _array,
    ("polars", "Series"): _array,
    ("numpy", "ndarray"): _array,
    ("torch", "Tensor"): _array,
    ("torch", "Parameter"): _array,
    ("jaxlib", "ArrayImpl"): _array,
    ("xarray", "DataArray"): _array,
}
