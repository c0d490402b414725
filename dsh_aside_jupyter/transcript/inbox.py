"""The mirror of a session's inbox: messages that DSH has accepted and not yet taken up."""

from __future__ import annotations

from ..host.wire import Json, LoggedMessage


class Inbox:
    def __init__(self) -> None:
        # None stands for a message that was queued before the events that we have seen.
        self._lanes: dict[str, list[LoggedMessage | None]] = {"next-step": [], "next-turn": []}

    @property
    def typed(self) -> list[LoggedMessage]:
        """The waiting messages that someone typed, in the order in which they will run."""
        waiting = (message for lane in self._lanes.values() for message in lane)
        return [message for message in waiting if message and message.source.kind == "user"]

    def steers(self, message: LoggedMessage) -> bool:
        """Whether it is to join the running turn, and not to start its own."""
        return message in self._lanes["next-step"]

    def restore(self, projection: Json) -> None:
        for name, messages in projection.items():
            self._lanes[name] = [LoggedMessage.model_validate(message) for message in messages]

    def splice(self, data: Json) -> list[LoggedMessage]:
        """Apply an `agent/inbox/spliced` event, and return the typed messages that it removes."""
        lane = self._lanes.setdefault(data["target"], [])
        start = data["start"]
        end = start + data.get("removedCount", 0)
        lane[:0] = [None] * (end - len(lane))
        removed = lane[start:end]
        lane[start:end] = [LoggedMessage.model_validate(m) for m in data["inserted"]]
        return [message for message in removed if message and message.source.kind == "user"]
