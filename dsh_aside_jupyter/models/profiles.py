"""The kinds of server that we know, and where each says what its models can do."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from ..host.protocol import Json
from .discovery import Server, dig, listed_models

# A large model on a slow disk takes minutes to load.
_LOAD_SECONDS = 600
_LEVELS = {"low": "low", "medium": "medium", "high": "high"}
_WINDOW_FIELDS = (
    "loaded_context_length",
    "max_model_len",
    "meta.n_ctx",
    "context_length",
    "context_window",
    "contextWindow",
    "max_context_length",
    "max_input_tokens",
    "limit.context",
)
_ONE_PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+"
    "kcQAAAABJRU5ErkJggg=="
)


@dataclass(frozen=True)
class Abilities:
    sees_images: bool = False
    #: A server that does not say is taken to have them, until it refuses them.
    has_tools: bool = True
    #: What to send for each of DSH's levels of reasoning effort.
    efforts: dict[str, str | None] = field(default_factory=dict)
    #: DSH's settings for how an effort is sent, where that is not as `reasoning_effort`.
    compat: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    name: str
    #: An endpoint beside `/v1`, and a field of its answer that only this kind of server has.
    sign: tuple[str, str] | None
    #: The window that the model is being served with now, or None if the server does not say.
    window: Callable[[Server, str], Awaitable[int | None]]
    abilities: Callable[[Server, str], Awaitable[Abilities]]


def _size(value: Any) -> int | None:
    """A number of tokens, which some servers write as text."""
    return int(value) or None if str(value).isdecimal() else None


def _names(value: Any) -> set[str]:
    """The names in a list, or those that an object marks as true."""
    if isinstance(value, dict):
        return {name for name in value if value[name]}
    return {name for name in value if isinstance(name, str)} if isinstance(value, list) else set()


async def _entry(server: Server, model: str) -> Json:
    return listed_models((await server.listing())["json"]).get(model, {})


async def _listed_window(server: Server, model: str) -> int | None:
    entry = await _entry(server, model)
    return next(filter(None, (_size(dig(entry, path)) for path in _WINDOW_FIELDS)), None)


async def _listed_abilities(server: Server, model: str) -> Abilities:
    """Gateways follow OpenRouter or Mistral in what they add to an entry."""
    entry = await _entry(server, model)
    inputs = _names(dig(entry, "architecture.input_modalities") or entry.get("input_modalities"))
    parameters = _names(entry.get("supported_parameters"))
    able = _names(entry.get("capabilities"))
    lacks_tools = dig(entry, "capabilities.function_calling") is False or (
        parameters and "tools" not in parameters
    )
    reasons = {"reasoning", "reasoning_effort", "thinking"} & {*parameters, *able}
    return Abilities(
        sees_images="image" in inputs
        or bool(able & {"vision", "multimodal"})
        or entry.get("type") == "vlm",
        has_tools=not lacks_tools,
        efforts={"off": None, **_LEVELS} if reasons else {},
    )


async def _ollama_window(server: Server, model: str) -> int | None:
    """Ollama settles on a window as it loads a model, and mostly not the model's largest."""

    async def of_loaded() -> int | None:
        loaded = listed_models(await server.native("/api/ps"))
        return _size(dig(loaded.get(model) or loaded.get(f"{model}:latest"), "context_length"))

    if not (window := await of_loaded()):
        await server.native("/api/generate", {"model": model}, _LOAD_SECONDS)
    return window or await of_loaded()


async def _ollama_abilities(server: Server, model: str) -> Abilities:
    able = dig(await server.native("/api/show", {"model": model}), "capabilities") or ["tools"]
    return Abilities(
        "vision" in able, "tools" in able, {"off": "none", **_LEVELS} if "thinking" in able else {}
    )


async def _llama_cpp_window(server: Server, model: str) -> int | None:
    props = await server.native(f"/props?model={quote(model)}", seconds=_LOAD_SECONDS)
    return _size(dig(props, "default_generation_settings.n_ctx"))


async def _llama_cpp_abilities(server: Server, model: str) -> Abilities:
    props = await server.native(f"/props?model={quote(model)}", seconds=_LOAD_SECONDS)
    # Whether a model reasons is up to its template, through one of two variables.
    template = str(dig(props, "chat_template"))
    efforts: dict[str, str | None] = {}
    variables = {}
    if "reasoning_effort" in template:
        efforts, variables = {**_LEVELS}, {"reasoning_effort": {"$var": "thinking.effort"}}
    elif "enable_thinking" in template:
        efforts, variables = (
            {"off": None, "high": "high"},
            {"enable_thinking": {"$var": "thinking.enabled"}},
        )
    return Abilities(
        sees_images=dig(props, "modalities.vision") is True,
        # A template with no place for tools drops them in silence.
        has_tools=dig(props, "chat_template_caps.supports_tools") is not False,
        efforts=efforts,
        compat={"thinkingFormat": "chat-template", "chatTemplateKwargs": variables}
        if variables
        else {},
    )


async def _vllm_abilities(server: Server, model: str) -> Abilities:
    """vLLM lists no abilities, but counts an image's tokens only for a model that sees it."""
    content = [{"type": "image_url", "image_url": {"url": _ONE_PIXEL}}]
    counted = await server.native(
        "/tokenize", {"model": model, "messages": [{"role": "user", "content": content}]}
    )
    return Abilities(sees_images=bool(dig(counted, "count")))


async def _lm_studio_entry(server: Server, model: str) -> Json:
    return listed_models(await server.native("/api/v1/models")).get(model, {})


async def _lm_studio_window(server: Server, model: str) -> int | None:
    """A model's `max_context_length` is not what LM Studio loads it with."""
    instances = (await _lm_studio_entry(server, model)).get("loaded_instances")
    if instances == []:
        await server.native("/api/v1/models/load", {"model": model}, _LOAD_SECONDS)
        instances = (await _lm_studio_entry(server, model)).get("loaded_instances")
    return _size(dig(instances[0], "config.context_length")) if instances else None


async def _lm_studio_abilities(server: Server, model: str) -> Abilities:
    able = (await _lm_studio_entry(server, model)).get("capabilities")
    levels = dig(able, "reasoning.allowed_options") or ()
    return Abilities(
        sees_images=dig(able, "vision") is True,
        has_tools=dig(able, "trained_for_tool_use") is not False,
        efforts={level: level for level in _LEVELS if level in levels},
    )


async def _lm_studio_0_3_entry(server: Server, model: str) -> Json:
    return listed_models(await server.native("/api/v0/models")).get(model, {})


async def _lm_studio_0_3_window(server: Server, model: str) -> int | None:
    entry = await _lm_studio_0_3_entry(server, model)
    return _size(entry.get("loaded_context_length")) or _size(entry.get("max_context_length"))


async def _lm_studio_0_3_abilities(server: Server, model: str) -> Abilities:
    return Abilities(sees_images=(await _lm_studio_0_3_entry(server, model)).get("type") == "vlm")


OTHER = Profile("OpenAI-compatible", None, _listed_window, _listed_abilities)
#: The first whose sign a server shows is its profile.
PROFILES = [
    Profile("llama.cpp", ("/props", "build_info"), _llama_cpp_window, _llama_cpp_abilities),
    Profile("Ollama", ("/api/version", "version"), _ollama_window, _ollama_abilities),
    Profile("LM Studio", ("/api/v1/models", "models"), _lm_studio_window, _lm_studio_abilities),
    Profile(
        "LM Studio 0.3", ("/api/v0/models", "data"), _lm_studio_0_3_window, _lm_studio_0_3_abilities
    ),
    Profile("vLLM", ("/version", "version"), _listed_window, _vllm_abilities),
    OTHER,
]
