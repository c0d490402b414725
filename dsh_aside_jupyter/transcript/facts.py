"""What a session's log says of it, apart from its messages."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..host.wire import Event, Json, Route, TokenUsage
from .messages import Usage


@dataclass
class Facts:
    title: str = ""
    cwd: str = ""
    preset: str | None = None
    permission: str | None = None
    #: Whether anyone has set the permission preset, which otherwise is the Host's default.
    permission_was_set: bool = False
    #: The model of the next request.
    route: Route | None = None
    #: Whether `route` is a choice that no request has used yet.
    route_is_pending: bool = False
    usage: Usage = field(default_factory=Usage)
    context_tokens: int = 0

    def apply(self, event: Event) -> None:
        data = event.data
        match event.type:
            case "session/title":
                self.title = data["title"]
            case "working-directory/change":
                self.cwd = data["cwd"]
            case "agent-preset/selected":
                self.preset = data["agentPreset"]
            # Not `permission/preset`, which DSH logs even if it then fails to change the mode.
            case "sandbox/mode":
                self.permission = data["mode"]
            case "command/run" if data["name"] == "permission":
                self.permission_was_set = True
            case "model/selection":
                self.route, self.route_is_pending = Route.model_validate(data), True
            case "request/header":
                self._note_request(Route.model_validate(data["header"]["config"]))
            case "assistant/message" if "usage" in data:
                usage = Usage.of(TokenUsage.model_validate(data["usage"]))
                self.usage += usage
                self.context_tokens = usage.input + usage.output
            case "compaction/summary":
                self.context_tokens = max(0, self.context_tokens - data["shadowedTokenCount"])

    def restore(self, projections: Json, *, with_usage: bool) -> None:
        """Take DSH's own summary of the whole log, of which we may have read only the end."""
        self.title = projections.get("title") or ""
        self.cwd = projections.get("workingDirectory") or self.cwd
        self.preset = projections.get("agentPreset")
        self.permission = projections.get("permissions", {}).get("currentValue")
        selection = projections.get("modelSelection", {})
        if selection.get("next"):
            self.route = Route.model_validate(selection["next"])
            self.route_is_pending = selection["next"] != selection["lastUsed"]
        pressure = projections.get("contextPressure", {})
        self.context_tokens = pressure.get("projectedTokens", 0)
        if with_usage and (total := projections.get("tokenUsage")):
            fresh = {"inputTokens": total["uncachedInputTokens"]}
            self.usage = Usage.of(TokenUsage.model_validate(total | fresh))

    def _note_request(self, used: Route) -> None:
        # A request that was already under way when the user chose does not undo the choice.
        if not self.route_is_pending or used == self.route:
            self.route, self.route_is_pending = used, False
