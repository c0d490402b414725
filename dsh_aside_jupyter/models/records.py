"""What the Host stores of a provider: DSH's settings for it, and our record of the rest."""

from __future__ import annotations

from pydantic import Field

from ..host.connection import Connection
from ..host.protocol import ADAPTER_RESERVE, Json
from ..host.records import Records, Stored
from ..host.wire import Wire

_NAMESPACE = "llm-pi-ai"
_LONGEST_ANSWER = 32_000
# DSH would give up at once on a limit that lasts for the rest of a minute.
_RETRIES = {"mode": "normal", "backoff": {"maxDelayMs": 65_000}}


class RecordedModel(Wire):
    #: In tokens, and true, which DSH's settings cannot be for a small one.
    window: int
    has_tools: bool = True
    #: The window that the user gave. We never use more.
    given_window: int | None = None
    #: Whether it is to get images, if the user said.
    given_images: bool | None = None


class ProviderRecord(Stored):
    """js/host/models/facts.ts reads it too."""

    #: For a server, the name of its profile.
    kind: str = ""
    query: str = ""
    models: dict[str, RecordedModel] = Field(default_factory=dict)


def declared_size(window: int) -> Json:
    """The settings that make DSH use all of a small window."""
    return {
        "contextWindow": window + ADAPTER_RESERVE,
        "maxTokens": min(window // 4, _LONGEST_ANSWER),
    }


class ProviderStore:
    def __init__(self, connection: Connection) -> None:
        self.records = Records(connection, ProviderRecord, "providers")
        self._connection = connection

    async def settings(self) -> dict[str, Json]:
        """DSH's settings for each provider that has been added."""
        described = await self._connection.call("settings/describe")
        [ours] = [each for each in described["namespaces"] if each["ns"] == _NAMESPACE]
        return dict(ours["user"].get("providers", {}))

    async def write(self, provider: str, settings: Json, record: ProviderRecord) -> None:
        await self.records.write(provider, record)
        await self._change(
            {
                "op": "set",
                "path": ["providers", provider],
                "value": {"retryPolicy": _RETRIES, **settings},
            }
        )

    async def delete(self, provider: str) -> None:
        await self._change({"op": "unset", "path": ["providers", provider]})
        await self.records.write(provider, ProviderRecord())

    async def _change(self, operation: Json) -> None:
        await self._connection.call("settings/mutate", ns=_NAMESPACE, ops=[operation])
