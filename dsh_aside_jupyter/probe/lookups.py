"""Reading an attribute or an item without changing the object.

Reading can write: a `defaultdict` inserts the key, and a cached property stores its value. So what
is stored is read directly, and only the code of well-known data libraries is run.
"""

from __future__ import annotations

import dis
import functools
import inspect
import types
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

_TRUSTED_PACKAGES = {
    *("array", "builtins", "collections", "datetime", "enum", "fractions", "pathlib", "re"),
    *("datasets", "geopandas", "h5py", "jax", "jaxlib", "keras", "matplotlib", "numpy", "pandas"),
    *("polars", "pyarrow", "scipy", "sklearn", "statsmodels", "tensorflow", "torch", "xarray"),
}
_HARMLESS_DESCRIPTORS = (
    types.FunctionType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    staticmethod,
    classmethod,
)
_MISSING = object()


class WouldRunCode(Exception):
    """The message is for the model."""

    def __init__(self, step: str) -> None:
        super().__init__(
            f"{step} is not stored, and reading it would run code that may change the object."
        )


def attribute_of(owner: Any, name: str) -> object:
    kind = type(owner)
    found = inspect.getattr_static(owner, name, _MISSING)
    if found is _MISSING:
        hooks = [_definer(kind, hook) for hook in ("__getattr__", "__getattribute__")]
        if all(hook is None or _is_trusted(hook) for hook in hooks):
            return getattr(owner, name)
        if issubclass(kind, dict) and dict.__contains__(owner, name):
            # Such classes offer their keys as attributes.
            return dict.__getitem__(owner, name)
        raise WouldRunCode(f".{name}")
    definer = _definer(kind, name)
    is_descriptor = _definer(type(found), "__get__") is not None
    if not (definer and is_descriptor and vars(definer)[name] is found):
        return found
    if isinstance(found, functools.cached_property):
        if _is_trusted(definer):
            return found.func(owner)
    elif (
        type(found) in _HARMLESS_DESCRIPTORS
        or type(found).__name__ == "_tuplegetter"
        or _is_trusted(definer)
    ):
        return found.__get__(owner, kind)
    elif type(found) is property and (path := _returned_attributes(found.fget)):
        return functools.reduce(attribute_of, path, owner)
    raise WouldRunCode(f".{name}")


def item_of(owner: Any, key: Any) -> object:
    kind = type(owner)
    if issubclass(kind, dict):
        if not dict.__contains__(owner, key):
            raise KeyError(repr(key))
        return dict.__getitem__(owner, key)
    if issubclass(kind, ChainMap):
        holder: object = next((mapping for mapping in owner.maps if _has(mapping, key)), {})
        return item_of(holder, key)
    definer = _definer(kind, "__getitem__")
    if issubclass(kind, Mapping):
        # These two hand the key to a `__missing__` that may be the user's.
        passes_on = kind is types.MappingProxyType or _definer(kind, "__missing__")
        if (passes_on or not (definer and _is_trusted(definer))) and not _has(owner, key):
            raise KeyError(repr(key))
    elif definer and not _is_trusted(definer):
        raise WouldRunCode(f"[{key!r}]")
    return owner[key]


def _has(mapping: Mapping[object, object], key: object) -> bool:
    """Not by `in`, which for most mappings tries the lookup itself."""
    return any(each == key for each in mapping)


def _definer(kind: type, name: str) -> type | None:
    return next((base for base in kind.__mro__ if name in vars(base)), None)


def _is_trusted(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] in _TRUSTED_PACKAGES


def _returned_attributes(getter: object) -> list[str]:
    """`["_a", "b"]` for a getter that is only `return self._a.b`, and otherwise nothing."""
    if not isinstance(getter, types.FunctionType):
        return []
    steps = [each for each in dis.get_instructions(getter) if each.opname not in ("RESUME", "NOP")]
    loads_self = steps[0].opname.startswith("LOAD_FAST") and steps[0].arg == 0
    rest = [step.opname for step in steps[1:]]
    is_plain = loads_self and rest == [*["LOAD_ATTR"] * (len(rest) - 1), "RETURN_VALUE"]
    return [step.argval for step in steps[1:-1]] if is_plain else []
