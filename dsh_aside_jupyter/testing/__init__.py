"""A scripted model on loopback, for tests, benchmarks and the offline demo."""

from .requests import Request
from .script import Cut, Fail, Gate, Pause, Raw, Reasoning, Step, Text, ToolCall
from .server import ScriptedModel

__all__ = [
    "Cut",
    "Fail",
    "Gate",
    "Pause",
    "Raw",
    "Reasoning",
    "Request",
    "ScriptedModel",
    "Step",
    "Text",
    "ToolCall",
]
