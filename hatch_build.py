"""A build step that writes each protocol's TypeScript types from its Python definition."""

from __future__ import annotations

import json
import runpy
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, is_typeddict

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROTOCOLS = {
    "dsh_aside_jupyter/host/protocol.py": "js/host/protocol.generated.ts",
    "dsh_aside_jupyter/ui/protocol.py": "js/ui/protocol.generated.ts",
}
SIMPLE = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    Any: "unknown",
}


# How many type parameters the base has depends on the version of hatchling.
class ProtocolHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for source, target in PROTOCOLS.items():
            names = runpy.run_path(str(Path(self.root, source)))
            declarations = filter(None, (declare(*item) for item in names.items()))
            lines = [f"// Generated from {source}, which has the comments.", *declarations]
            Path(self.root, target).write_text("\n".join(lines) + "\n", encoding="utf-8")


def declare(name: str, value: Any) -> str | None:
    """Nothing for a name that is private, or that was imported."""
    if name.startswith("_"):
        return None
    if name.isupper():
        return f"export const {name} = {json.dumps(value)};"
    if is_typeddict(value):
        fields = (
            f"  {key}{'?' * (key in value.__optional_keys__)}: {spell(kind)};\n"
            for key, kind in value.__annotations__.items()
        )
        return f"export interface {name} {{\n{''.join(fields)}}}"
    return f"export type {name} = {spell(value)};" if get_origin(value) else None


def spell(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        return str(kind.__name__)
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin in (Union, UnionType):
        return " | ".join(map(spell, arguments))
    if origin is tuple:
        return f"[{', '.join(map(spell, arguments))}]"
    if origin in (list, dict):
        return f"{'Array' if origin is list else 'Record'}<{', '.join(map(spell, arguments))}>"
    return SIMPLE[kind]
