"""Tools from typed methods: one definition gives the declaration and the validation."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from ..errors import InputError
from ..host.protocol import Declaration
from .content import Content

Method = Callable[..., Awaitable[Content]]
M = TypeVar("M", bound=Method)


class _ShortSchema(GenerateJsonSchema):
    """Every request carries the schemas, so they hold nothing that a model does not need."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


class Tool:
    def __init__(self, name: str, method: Method, *, is_read_only: bool) -> None:
        self.name = name
        self.is_read_only = is_read_only
        self._method = method

    @cached_property
    def declaration(self) -> Declaration:
        schema = self._arguments.model_json_schema(schema_generator=_ShortSchema)
        del schema["title"]
        description = " ".join((self._method.__doc__ or "").split())
        return {"name": self.name, "description": description, "parameters": schema}

    async def run(self, owner: object, arguments: object) -> Content:
        """Raises a `DshError` whose message is for the model."""
        if not isinstance(arguments, dict):
            raise InputError(f"The arguments of {self.name} must be a JSON object.")
        try:
            # Models write null for an argument that they mean to leave out.
            given = {key: value for key, value in arguments.items() if value is not None}
            checked = self._arguments.model_validate(given)
        except ValidationError as error:
            problems = (
                f"{self.name} needs {each['loc'][0]}."
                if each["type"] == "missing"
                else f"{'.'.join(map(str, each['loc']))}: {each['msg']}."
                for each in error.errors()
            )
            raise InputError(" ".join(problems)) from None
        return await self._method(owner, **dict(checked))

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self._method, include_extras=True)
        _self, *parameters = inspect.signature(self._method).parameters.values()
        fields: dict[str, Any] = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default)
            for each in parameters
        }
        return create_model(self.name, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)


class Toolkit(dict[str, Tool]):
    """Tools by name. A method's docstring is what the model reads about its tool."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def add(self, *, read_only: bool) -> Callable[[M], M]:
        def register(method: M) -> M:
            name = self._prefix + method.__name__
            self[name] = Tool(name, method, is_read_only=read_only)
            return method

        return register
