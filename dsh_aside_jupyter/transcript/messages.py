"""The messages of a transcript."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..host.wire import Json, TokenUsage


@dataclass(frozen=True)
class Usage:
    """Tokens, as the provider reported them. `cached` is part of `input`."""

    input: int = 0
    cached: int = 0
    output: int = 0

    @classmethod
    def of(cls, tokens: TokenUsage) -> Usage:
        cached = tokens.cache_read_tokens
        return cls(
            tokens.input_tokens + tokens.cache_write_tokens + cached, cached, tokens.output_tokens
        )

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input, self.cached + other.cached, self.output + other.output
        )


@dataclass(eq=False)
class TextPart:
    kind: Literal["text", "reasoning"]
    #: A list, so that the cost of a token does not grow with the text before it.
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextPart) and (self.kind, self.text) == (other.kind, other.text)


@dataclass
class ImagePart:
    #: DSH's reference to the stored image.
    image: Json


@dataclass
class ToolPart:
    call_id: str
    name: str
    arguments: str = ""
    state: Literal["running", "done", "failed", "refused"] = "running"
    result: str = ""
    images: list[Json] = field(default_factory=list)
    #: For a file that the tool changed: `path`, `oldText` and `newText` of each hunk.
    hunks: list[Json] = field(default_factory=list)


Part = TextPart | ImagePart | ToolPart
Notice = Literal[
    "command",
    "compaction",
    "error",
    "retry",
    "stopped",
    "truncated",
    "no-tools",
    "left-out",
    "server-dropped",
    "subagent-refused",
]
#: The text of each notice that our plugin gives of a model call.
MODEL_NOTICES: dict[Notice, str] = {
    "no-tools": "{model} cannot use tools here, so it answers from the chat and the"
    " notebook context alone.",
    "left-out": "The conversation is too long for {model}, so some of it was left out of"
    " this question.",
    "server-dropped": "The server of {model} dropped part of the conversation, since its window is"
    " smaller than that needs. Run /compact, or add the model again with its true window.",
}


@dataclass(repr=False)
class Message:
    """One entry of a transcript. The text of an answer grows in place while it streams."""

    id: str
    role: Literal["user", "assistant", "notice"]
    parts: list[Part] = field(default_factory=list)
    turn: int = 0
    state: Literal["sending", "queued", "steering", "streaming", "done", "stopped", "failed"] = (
        "done"
    )
    notice: Notice | None = None
    #: What we attached to a user's message, exactly as the model got it.
    context: list[Part] = field(default_factory=list)
    usage: Usage | None = None
    model: str | None = None

    @property
    def text(self) -> str:
        return text_of(self.parts)

    def __repr__(self) -> str:
        return f"Message(role={self.role!r}, text={self.text!r})"


def text_of(parts: list[Part]) -> str:
    return "\n\n".join(p.text for p in parts if isinstance(p, TextPart) and p.kind == "text")


def plain(text: str) -> list[Part]:
    return [TextPart("text", [text])]


def parts_of(content: list[Json]) -> list[Part]:
    """The parts of DSH's content blocks. A kind of block that we do not know is left out."""
    parts: list[Part] = []
    for block in content:
        match block:
            case {"type": "text" | "reasoning" as kind, "text": text}:
                parts.append(TextPart(kind, [text]))
            case {"type": "image", "attachment": image}:
                parts.append(ImagePart(image))
            case {"type": "tool-call", "id": call_id, "name": name, "arguments": arguments}:
                parts.append(ToolPart(call_id, name, arguments))
    return parts
