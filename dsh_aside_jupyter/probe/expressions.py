"""A variable's name with attribute and index steps. Nothing is called, and nothing evaluated."""

from __future__ import annotations

import ast
import types
from collections.abc import Collection, Mapping
from typing import Any

from .frames import without_secret_columns
from .lookups import WouldRunCode, attribute_of, item_of
from .masking import MASK, Masker, is_secret_cell, looks_secret
from .variables import type_name

_GRAMMAR = "Give a variable's name, with .attribute and [literal] steps only."
_SEALED = "That belongs to the shell or to a conversation, and is not described."
# These lead to the shell's history or to side threads, and so to side questions.
_SEALED_PACKAGES = ("dsh_aside_jupyter", "IPython", "ipykernel")
_SEALED_TYPES = (types.FrameType, types.TracebackType)


class NotDescribable(Exception):
    """The expression names nothing that may be described. The message is for the model."""


def resolve(
    expression: str, variables: Mapping[str, object], masker: Masker, sealed: Collection[str] = ()
) -> object:
    """`sealed` names the variables that hold something of a side conversation."""
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise NotDescribable(_GRAMMAR) from None
    if any(isinstance(node, ast.Name) and node.id in sealed for node in ast.walk(tree)):
        raise NotDescribable(_SEALED)
    try:
        return _value(tree.body, variables, masker)
    except WouldRunCode as error:
        raise NotDescribable(str(error)) from None


def _value(node: ast.expr, variables: Mapping[str, object], masker: Masker) -> Any:
    match node:
        case ast.Name(name):
            if name not in variables:
                raise NotDescribable(f"There is no variable {name}.")
            value = variables[name]
        case ast.Attribute(parent, name) if not name.startswith("_"):
            owner = without_secret_columns(_value(parent, variables, masker))
            if isinstance(owner, types.ModuleType):
                raise NotDescribable("The contents of modules are not described.")
            value = attribute_of(owner, name)
        case ast.Subscript(parent, index):
            owner, key = without_secret_columns(_value(parent, variables, masker)), _index(index)
            # Masked first, since a slice of a secret no longer looks like one.
            owner = masker.mask(owner) if isinstance(owner, str) else owner
            value = item_of(owner, key)
            name = key if isinstance(key, str) else ""
        case _:
            raise NotDescribable(_GRAMMAR)
    is_namespace = type(value) is dict and "_ih" in value
    if is_namespace or type_name(value)[0] in _SEALED_PACKAGES or isinstance(value, _SEALED_TYPES):
        raise NotDescribable(_SEALED)
    if type(value) is list and looks_secret(name) and not isinstance(node, ast.Name):
        # A column of a table that is kept as a dict of lists.
        return [MASK if type(v) is str and is_secret_cell(name, v) else v for v in value]
    return MASK if isinstance(value, str | bytes) and looks_secret(name) else value


def _index(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Slice(lower, upper, step):
            return slice(_index(lower), _index(upper), _index(step))
        case ast.Tuple(items):
            return tuple(map(_index, items))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise NotDescribable(_GRAMMAR) from None
