"""How a server of one's own is declared to DSH."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from ..host.connection import Connection
from ..host.wire import Json, Route

# DSH's OpenAI adapter keeps this much of a window free, and cuts the answer to make it so. That
# leaves a 4,096-token model one token to answer in, so we declare our windows this much larger.
_ADAPTER_RESERVE = 4096
_SERVER_PREFIX = "server-"


@dataclass(frozen=True)
class ModelInfo:
    context_window: int = sys.maxsize
    sees_images: bool = True


def is_added_server(provider: str) -> bool:
    return provider.startswith(_SERVER_PREFIX)


def real_window(route: Route, declared: int) -> int:
    return max(0, declared - _ADAPTER_RESERVE) if is_added_server(route.provider) else declared


def _key_reference(provider: str) -> str:
    return f"{provider}-key".upper().replace("-", "_")


async def register_server(
    connection: Connection,
    provider: str,
    name: str,
    url: str,
    models: dict[str, ModelInfo],
    key: str,
) -> None:
    reference = _key_reference(provider)
    stored = await connection.call("credentials/describe", refs=[reference])
    if key or not stored[reference]["configured"]:
        # DSH wants a credential even for a server that takes none.
        await connection.call("credentials/set", ref=reference, value=key or "none")
    profile: Json = {
        "displayName": name,
        "api": "openai-completions",
        "baseURL": url,
        "apiKeyEnv": reference,
        "compat": {
            "supportsDeveloperRole": False,
            "supportsStore": False,
            "maxTokensField": "max_tokens",
        },
        "models": [
            {
                "id": model,
                "contextWindow": info.context_window + _ADAPTER_RESERVE,
                "maxTokens": min(info.context_window // 4, 8192),
                "input": ["text", "image"] if info.sees_images else ["text"],
            }
            for model, info in models.items()
        ],
    }
    await connection.call(
        "settings/update", ns="llm-pi-ai", patch={"providers": {provider: profile}}
    )
