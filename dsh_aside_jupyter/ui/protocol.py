"""What the browser is sent. The TypeScript types in js/ui are made from these.

That happens while the package is built, so this module imports the standard library alone.
"""

from typing import Any, Literal, TypedDict

#: The id of the pane that a surface is about.
ROOT = "root"
#: What a model is shown in place of a secret. A test holds it equal to the masker's own.
MASK = "[masked]"

Status = Literal["connecting", "offline", "setup", "idle", "running", "waiting", "closed"]


class _ImageSize(TypedDict, total=False):
    width: int
    height: int


class StoredImage(_ImageSize):
    attachmentId: str


class TextPart(TypedDict):
    kind: Literal["text", "reasoning"]
    text: str


class ImagePart(TypedDict):
    kind: Literal["image"]
    image: StoredImage


class ToolPart(TypedDict):
    kind: Literal["tool"]
    name: str
    state: Literal["running", "done", "failed", "refused"]
    gist: str
    arguments: str
    result: str
    images: list[StoredImage]
    diff: list[str]
    #: Those that the agent has handed to the user.
    files: list[str]


Part = TextPart | ImagePart | ToolPart


class _Unsent(TypedDict, total=False):
    error: str | None


class Message(_Unsent):
    id: str
    role: Literal["user", "assistant", "notice"]
    turn: int
    state: Literal["sending", "queued", "steering", "streaming", "done", "stopped", "failed"]
    notice: (
        Literal[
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
        | None
    )
    parts: list[Part]
    hasContext: bool
    #: Its context had an image, which the model cannot see.
    lacksImage: bool


class _OptionDetail(TypedDict, total=False):
    description: str


class Option(_OptionDetail):
    label: str


class _QuestionDetail(TypedDict, total=False):
    detail: str
    multiSelect: bool
    options: list[Option]


class Question(_QuestionDetail):
    id: str
    question: str


class Interaction(TypedDict):
    id: str
    tool: str
    reason: str
    #: What "for the rest of this turn" would allow. Empty if that is not on offer.
    scope: str
    #: All that the diff does not show.
    arguments: str
    diff: list[str]
    questions: list[Question]
    #: A waiting cell is asking through `input()`, and must be answered there.
    isPrompting: bool


class _AnchorPlace(TypedDict, total=False):
    messageId: str
    cellId: str
    area: Literal["source", "output"]
    prefix: str
    suffix: str
    start: int
    unique: bool


class Anchor(_AnchorPlace):
    """Positions count code points. With no `start` it is the whole message or cell."""

    exact: str


class Usage(TypedDict):
    input: int
    cached: int
    output: int


class _OfSomeKinds(TypedDict, total=False):
    title: str
    permission: str
    #: None once the chat has begun, when it can no longer be changed.
    agentPreset: str | None
    outage: str
    anchor: Anchor


class ConversationState(_OfSomeKinds):
    kind: Literal["main", "aside", "side", "btw"]
    conversation: str
    status: Status
    exists: bool
    model: str | None
    effort: str | None
    usage: Usage
    contextTokens: int
    contextWindow: int
    waiting: list[Message]
    interactions: list[Interaction]


class PaneState(ConversationState):
    above: str | None
    isExcerpt: bool
    hasOlder: bool
    #: It was opened with --no-context.
    withholdsNotebook: bool


class AsideEntry(TypedDict):
    id: str
    title: str
    updatedAt: float
    anchor: Anchor


class ChatEntry(TypedDict):
    id: str
    title: str
    updatedAt: float


class Completion(TypedDict):
    text: str
    detail: str


class Model(TypedDict):
    key: str
    name: str
    provider: str
    providerId: str
    efforts: list[str]
    defaultEffort: str | None


class Provider(TypedDict):
    """One of DSH's catalogue, or a server that the user has added."""

    id: str
    name: str
    isServer: bool
    isAdded: bool
    isRemovable: bool
    #: Whether it can be given an address, and the one that it has been given.
    takesUrl: bool
    url: str
    #: The names of its other settings, and whether some of them can stand in for a key.
    settings: list[str]
    isKeyOptional: bool
    #: The environment variable of the kernel that holds a key for it. Never the key itself.
    offer: str | None


class AddedModel(TypedDict):
    window: int
    isWindowAssumed: bool


class SurfaceState(TypedDict):
    panes: list[str]
    drawer: str | None
    chat: str
    chatExists: bool
    chatStatus: Status
    draftKey: str
    canSwitch: bool
    asides: list[AsideEntry]
    asidePrefix: str
    models: list[Model]
    keyFixes: list[Literal["restart", "store"]]
    hasNotebook: bool
    #: Whether the configuration allows notebook context, and whether the user has cleared the box.
    allowsContext: bool
    isWithheld: bool
    saved: str | None


class Outcome(TypedDict, total=False):
    value: Any
    error: str


#: A change of state holds only the entries that differ from those sent before.
Changes = dict[str, Any]

Operation = (
    tuple[Literal["surface"], Changes]
    # The pane, and the changes to its state.
    | tuple[Literal["pane"], str, Changes]
    # The pane, and the ids of the messages that it shows.
    | tuple[Literal["order"], str, list[str]]
    | tuple[Literal["put"], str, Message]
    # The pane, the message, the index of its part, and the text to add.
    | tuple[Literal["grow"], str, str, int, str]
    # The action's id, and None while we are still working on it.
    | tuple[Literal["ack"], str, Outcome | None]
)


class _FrameContent(TypedDict, total=False):
    reset: bool
    ops: list[Operation]


class NumberedFrame(_FrameContent):
    """One with no `ops` only says which frame was the last."""

    n: int


class _Closing(TypedDict, total=False):
    closed: bool


class LastFrame(_Closing):
    """The surface no longer exists. `gone` may say why."""

    gone: str


Frame = NumberedFrame | LastFrame
