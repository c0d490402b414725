"""Taking actions from the browser: validated, acknowledged, and done once however often sent."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from ..errors import DshError, InputError
from ..host import loop
from .protocol import Operation, Outcome

T = TypeVar("T")
Handler = Callable[..., Awaitable[object]]

_REMEMBERED = 200


@cache
def _validating(handler: Handler) -> Handler:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(handler)


class Dispatcher(Generic[T]):
    def __init__(self, target: T, tell: Callable[[Operation], None]) -> None:
        self._target = target
        self._tell = tell
        #: None while an action is under way.
        self._outcomes: dict[str, Outcome | None] = {}

    def receive(self, action: dict[str, Any], handlers: Mapping[str, Handler]) -> None:
        arguments = dict(action)
        action_id, name = str(arguments.pop("id", "")), str(arguments.pop("type", ""))
        if action_id not in self._outcomes:
            self._outcomes[action_id] = None
            if len(self._outcomes) > _REMEMBERED:
                del self._outcomes[next(iter(self._outcomes))]
            loop.spawn(self._run(action_id, handlers.get(name), arguments))
        # The browser sends an action again after a lost frame, which may have held the answer.
        self._tell(("ack", action_id, self._outcomes[action_id]))

    def forget(self) -> None:
        """Drop remembered results, which may hold the text of a thread that is being destroyed."""
        self._outcomes = {
            key: None if outcome is None else {} for key, outcome in self._outcomes.items()
        }

    async def _run(
        self, action_id: str, handler: Handler | None, arguments: dict[str, Any]
    ) -> None:
        outcome: Outcome = {"error": "That failed unexpectedly. The kernel's log has the cause."}
        try:
            if not handler:
                raise InputError("The page and the kernel run different versions. Reload the page.")
            outcome = {"value": await _validating(handler)(self._target, **arguments)}
        except DshError as error:
            outcome = {"error": str(error)}
        except ValidationError as error:
            # Not the error's own text, which repeats the input, and that may be a key.
            first = error.errors()[0]
            outcome = {"error": f"Invalid {'.'.join(map(str, first['loc']))}: {first['msg']}."}
        finally:
            if action_id in self._outcomes:
                self._outcomes[action_id] = outcome
            self._tell(("ack", action_id, outcome))
