"""Frames without their secrets, for steps such as `.values` that drop the names of columns."""

from __future__ import annotations

import sys
from typing import Any

from .masking import MASK, is_secret_cell, looks_secret

_SAMPLED_ROWS = 50


def without_secret_columns(value: Any) -> Any:
    """A shallow copy of a frame with such columns masked. Any other value is returned as it is."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(value, pandas.DataFrame):
        secret = [
            at
            for at, name in enumerate(value.columns)
            if _may_hold_secrets(name) and _holds_secrets(name, value.iloc[:_SAMPLED_ROWS, at])
        ]
        if secret:
            value = value.copy(deep=False)
        for at in secret:
            value.isetitem(at, MASK)
    elif polars and isinstance(value, polars.DataFrame):
        named = filter(_may_hold_secrets, value.columns)
        names = [name for name in named if _holds_secrets(name, value[name].head(_SAMPLED_ROWS))]
        value = value.with_columns(polars.lit(MASK).alias(name) for name in names)
    return value


def _may_hold_secrets(name: object) -> bool:
    return isinstance(name, str) and looks_secret(name)


def _holds_secrets(name: str, sample: Any) -> bool:
    return any(is_secret_cell(name, str(cell)) for cell in sample)
