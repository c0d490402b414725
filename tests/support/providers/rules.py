"""Rules that several providers share."""

import base64
import binascii
import json
import re
from collections import Counter
from dataclasses import dataclass, field

from .refusals import Invalid
from .shapes import check, require

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}

_MAGIC = {"png": b"\x89PNG", "jpeg": b"\xff\xd8\xff", "gif": b"GIF8", "webp": b"RIFF"}
_JSON_TYPES = {"object", "array", "string", "number", "integer", "boolean", "null"}


@dataclass
class Turn:
    """A message, reduced to the ids of the tool calls that it makes and answers."""

    role: str
    calls: list = field(default_factory=list)
    results: list = field(default_factory=list)


def check_pairs(turns, *, unanswered, unasked):
    """Every call has one result, and nothing else comes between them.

    The two messages are the provider's, with `{}` for the ids.
    """
    waiting = []
    for turn in [*turns, Turn("end")]:
        for result in turn.results:
            require(result in waiting, "", unasked.format(result))
            waiting.remove(result)
        # Where a result is a message of its own, the other results may follow it.
        require(turn.role == "tool" or not waiting, "", unanswered.format(", ".join(waiting)))
        waiting += turn.calls


def check_unique(values, problem):
    repeated = [value for value, count in Counter(values).items() if count > 1]
    require(not repeated, "", problem.format(", ".join(repeated)))


def check_image(media_type, data, path, types=IMAGE_TYPES):
    check(media_type, types, path)
    try:
        content = base64.b64decode(data, validate=True)
    except binascii.Error:
        raise Invalid("The image is not valid base64", path) from None
    magic = _MAGIC[media_type.removeprefix("image/")]
    require(content.startswith(magic), path, f"The image is not of the type {media_type}")


def image_url(value, path):
    check(value, re.compile(r"data:[\w/]+;base64,.+"), path)
    check_image(*value.removeprefix("data:").split(";base64,"), path)


def json_text(value, path):
    check(value, str, path)
    try:
        json.loads(value)
    except ValueError:
        raise Invalid("The arguments are not valid JSON", path) from None


def parameters(schema, path):
    """A tool's JSON Schema, which must be a plain object at the top."""
    check(schema, dict, path)
    require(schema.get("type") == "object", path, "The schema must have the type 'object'")
    combined = schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}
    require(not combined, path, f"The schema cannot have {sorted(combined)} at the top level")
    for where, each in subschemas(schema, path):
        types = each.get("type", [])
        check(types if isinstance(types, list) else [types], [_JSON_TYPES], f"{where}.type")
        check(each.get("required", []), [str], f"{where}.required")


def subschemas(schema, path):
    """The schema and all those within it, each with its path."""
    check(schema, dict, path)
    yield path, schema
    for name, each in schema.get("properties", {}).items():
        yield from subschemas(each, f"{path}.properties.{name}")
    for keyword in ("oneOf", "anyOf", "allOf"):
        for at, each in enumerate(schema.get(keyword, [])):
            yield from subschemas(each, f"{path}.{keyword}.{at}")
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            yield from subschemas(schema[keyword], f"{path}.{keyword}")
