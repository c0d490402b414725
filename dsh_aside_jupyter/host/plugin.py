"""Typed calls to our plugin. js/host/index.ts serves them."""

from __future__ import annotations

import hashlib
from collections.abc import AsyncGenerator, Sequence
from typing import cast

from .connection import Connection
from .protocol import (
    ChatPolicy,
    Json,
    ModelFacts,
    NewAside,
    Owner,
    Prompt,
    ServerRequest,
    ServerResponse,
    Thread,
    ToolCall,
    ToolOutcome,
    UnrecordedAside,
)
from .wire import Route


class Plugin:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def describe_model(self, route: Route) -> ModelFacts:
        return cast("ModelFacts", await self._call("models/describe", route=route.to_wire()))

    async def has_key(self, reference: str, key: str) -> bool:
        """Whether the Host would use this very key. Only a digest of it is sent."""
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()
        return bool(await self._call("providers/has-key", reference=reference, digest=digest))

    async def store_credential(
        self, provider: str, key: str | None, settings: dict[str, str]
    ) -> None:
        """What is not given stays as it is stored, and what is given empty is deleted."""
        await self._call("providers/store", provider=provider, key=key, settings=settings)

    async def delete_credential(self, provider: str) -> None:
        await self._call("providers/delete", provider=provider)

    async def ask_server(self, request: ServerRequest) -> ServerResponse:
        return cast("ServerResponse", await self._call("providers/request", **request))

    async def trust_authorities(self, files: list[str]) -> None:
        await self._call("providers/trust", files=files)

    async def mend_log(self, session: str) -> bool:
        """Mend a log that a malformed reply has damaged, and say whether it was one."""
        return bool(await self._call("mend-log", session=session))

    async def set_policy(self, owner: Owner, policy: ChatPolicy) -> None:
        await self._call("set-policy", owner=owner, policy=policy)

    async def read_policy(self, session: str) -> Json | None:
        return cast(
            "Json | None", await self._call("records/read", collection=["policies"], key=session)
        )

    async def write_policy(self, session: str, policy: ChatPolicy) -> None:
        """Unlike `set_policy`, this leaves the chat's notebook tools to whoever serves them."""
        await self._call("records/write", collection=["policies"], key=session, value=policy)

    async def close_shells(self, session: str) -> None:
        """DSH will not change the permission preset of a chat that has a shell open."""
        await self._call("close-shells", session=session)

    async def change_directory(self, session: str, cwd: str) -> None:
        await self._call("change-directory", session=session, cwd=cwd)

    async def select_model(self, session: str, route: Route) -> None:
        """Unlike DSH's own call, this leaves the Host's default alone."""
        await self._call("select-model", session=session, route=route.to_wire())

    async def prompt(self, request: Prompt, context: Sequence[Json], owner: Owner | None) -> None:
        """Queue a question. Its `context` is added when its turn begins."""
        await self._call("prompt", request=request, context=context, owner=owner)

    async def drop_context(self, request_id: str) -> None:
        await self._call("drop-context", requestId=request_id)

    async def wake(self, session: str) -> None:
        """Run the queue, which DSH leaves waiting after a turn that did not complete."""
        await self._call("wake", session=session)

    async def hold_tool_call(self, call_id: str) -> None:
        """Lift the time limit of a relayed call, which now waits for the user."""
        await self._call("answer", id=call_id)

    async def answer_tool_call(
        self, call_id: str, content: Sequence[Json], error_code: str | None, owner: Owner | None
    ) -> None:
        """An `owner` brings the secrets that the call has added to the kernel."""
        await self._call("answer", id=call_id, content=content, errorCode=error_code, owner=owner)

    async def create_aside(self, aside: NewAside) -> None:
        await self._call("asides/create", **aside)

    async def reconcile_asides(self, parent: str, known: list[str]) -> list[UnrecordedAside]:
        """Archive the parent's idle asides, and return those that are not `known`."""
        return cast(
            "list[UnrecordedAside]",
            await self._call("asides/reconcile", parent=parent, known=known),
        )

    async def store_images(self, content: Sequence[Json], *, is_context: bool) -> list[Json]:
        """The same content, with references in place of the images' data."""
        return cast(
            "list[Json]", await self._call("threads/admit", content=content, isContext=is_context)
        )

    async def read_image(self, reference: Json) -> str:
        """As base64."""
        return str(await self._call("threads/image", image=reference))

    async def generate(
        self, thread: Thread, messages: list[Json], *, declare: bool
    ) -> AsyncGenerator[Json, None]:
        """The chunks of one model call, and then its whole message."""
        return await self._connection.plugin_stream(
            "threads/generate", thread=thread, messages=messages, declare=declare
        )

    async def run_tool(self, thread: Thread, call: ToolCall) -> ToolOutcome:
        return cast("ToolOutcome", await self._call("threads/run-tool", thread=thread, call=call))

    async def _call(self, operation: str, /, **body: object) -> object:
        return await self._connection.plugin(operation, **body)
