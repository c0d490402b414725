"""A small notation for the JSON that a provider takes, and the check of a value against it.

| Shape             | Takes                                                              |
|-------------------|--------------------------------------------------------------------|
| a type            | any value of that type                                             |
| a set or a range  | one of its members                                                 |
| a pattern         | a string that matches it whole                                     |
| `[shape]`         | a list of such values                                              |
| a dict            | an object with no other fields; a name ending in `?` is optional   |
| a function        | whatever it does not refuse, when called with the value and a path |
"""

import re

from .refusals import Invalid, UnknownField


def check(value, shape, path=""):
    match shape:
        case type():
            require(isinstance(value, shape), path, f"Input should be a valid {shape.__name__}")
        case set():
            require(value in list(shape), path, f"Input should be one of {sorted(shape)}")
        case range():
            allowed = f"Input should be between {shape.start} and {shape.stop - 1}"
            require(type(value) is int and value in shape, path, allowed)
        case re.Pattern():
            check(value, str, path)
            require(shape.fullmatch(value), path, f"String should match '{shape.pattern}'")
        case [item]:
            check(value, list, path)
            for at, each in enumerate(value):
                check(each, item, _join(path, at))
        case dict():
            _check_fields(value, shape, path)
        case _:
            shape(value, path)


def require(condition, path, problem):
    if not condition:
        raise Invalid(problem, path)


def tagged(tag, /, **shapes):
    """An object whose field `tag` says which other fields it has."""

    def check_tagged(value, path):
        check(value, dict, path)
        check(value.get(tag), set(shapes), _join(path, tag))
        check(value, {tag: str, **shapes[value[tag]]}, path)

    return check_tagged


def one_of(shared=None, /, **members):
    """An object with exactly one of `members`, beside the `shared` fields."""

    def check_one(value, path):
        check(value, {f"{name}?": shape for name, shape in members.items()} | (shared or {}), path)
        require(len(value.keys() & members) == 1, path, f"Set exactly one of {sorted(members)}")

    return check_one


def filled(item, most=None):
    """A list that is not empty."""

    def check_filled(value, path):
        check(value, [item], path)
        require(value, path, "List should have at least 1 item")
        require(len(value) <= (most or len(value)), path, f"List should have at most {most} items")

    return check_filled


def text_or(shape, text=str):
    return lambda value, path: check(value, text if isinstance(value, str) else shape, path)


def nullable(shape):
    return lambda value, path: value is None or check(value, shape, path)


def _check_fields(value, shape, path):
    check(value, dict, path)
    fields = {name.removesuffix("?"): each for name, each in shape.items()}
    for name in shape:
        require(name.endswith("?") or name in value, _join(path, name), "Field required")
    for name, each in value.items():
        if name not in fields:
            raise UnknownField("Extra inputs are not permitted", _join(path, name))
        check(each, fields[name], _join(path, name))


def _join(path, step):
    return f"{path}.{step}" if path else str(step)
