"""What we and our plugin say to each other. The plugin's TypeScript types are made from these.

That happens while the package is built, so this module imports the standard library alone.
"""

from typing import Any, Literal, TypedDict

Json = dict[str, Any]

#: Raise it when an operation of the plugin changes.
PROTOCOL = 2
#: The id alone marks an aside, so that the plugin guards it whatever else is lost.
ASIDE_PREFIX = "jupyter-aside-"
#: Ends the id of a question that was asked without the notebook. The id is logged with the
#: question, so the choice holds in a queue, in a steered turn and after a restart.
NO_NOTEBOOK_SUFFIX = "-no-notebook"
#: The `source.kind` of the context that we attach to a question.
CONTEXT_SOURCE = "jupyter"
#: The id of our agent preset.
PRESET = "notebook"
#: The event that logs a `Notice`.
NOTICE_EVENT = "plugin:dsh-aside-jupyter/notice"
#: The id of each server that the user has added begins with this.
SERVER_PREFIX = "server-"
#: DSH's library for providers keeps this many tokens of a window free, and cuts the answer to
#: make it so. That leaves a 4,096-token model one token to answer in, so we declare small windows
#: this much larger than they are.
ADAPTER_RESERVE = 4096
#: A model whose window is smaller than this gets the small prompt.
SMALL_WINDOW = 16_000


class _Effort(TypedDict, total=False):
    reasoningEffort: str


class Route(_Effort):
    provider: str
    model: str


class Declaration(TypedDict):
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: Json


class SystemPrompt(TypedDict):
    #: The plugin puts the chat's folder in place of `{cwd}`, and the day in place of `{date}`.
    text: str
    #: What the model is told of each tool, in place of DSH's own description.
    tools: list[Declaration]


class SystemPrompts(TypedDict):
    """The plugin chooses for each request, since the model can change in mid-turn."""

    full: SystemPrompt
    small: SystemPrompt
    withoutTools: SystemPrompt


class ChatPolicy(TypedDict):
    """The rules of a main chat. Its asides and subagents fall under them too."""

    #: The notebook tools. Their calls are relayed to the chat's owner.
    tools: list[Declaration]
    #: Files that DSH's file tools must neither show nor change, and what to say instead.
    hidden: list[str]
    hiddenNote: str
    #: Tools that need approval while the sandbox is read-only.
    ask: list[str]
    prompts: SystemPrompts


class SidePolicy(TypedDict):
    """The rules of a side conversation."""

    allow: list[str]
    #: The whole system prompt, if there is no history to share a prefix with.
    system: str | None


class Owner(TypedDict):
    """The client, and the notebook within it, that serve the notebook tools of a chat."""

    session: str
    client: str
    notebook: str


class Cut(TypedDict):
    """What a side conversation inherits: a log through event `seq`, which ends `turns` turns."""

    session: str
    seq: int
    turns: int


class Thread(TypedDict):
    """All that the Host needs to act for a thread, since it remembers nothing of one."""

    owner: Owner
    cut: Cut | None
    route: Route
    cwd: str
    preset: str | None
    chat: ChatPolicy
    side: SidePolicy


class ToolCall(TypedDict):
    callId: str
    name: str
    arguments: Any


class ToolOutcome(TypedDict):
    content: list[Json]
    isError: bool
    #: Whether DSH put the rest of a long result in a file, which has since been deleted.
    spilled: bool


class NewAside(TypedDict):
    id: str
    parent: str
    cut: Cut | None
    route: Route
    side: SidePolicy
    #: The child's first events of its own. They are in its seed, so creation is all or nothing.
    events: list[Json]


class UnrecordedAside(TypedDict):
    id: str
    createdAt: float
    events: list[Json]


class Prompt(TypedDict):
    sessionId: str
    requestId: str
    mode: Literal["queue"]
    content: list[Json]


class ModelFacts(TypedDict):
    providerName: str
    #: In tokens, and without the `ADAPTER_RESERVE`.
    window: int
    seesImages: bool
    hasTools: bool


class Notice(TypedDict):
    """Something that the user should know of a model call."""

    kind: Literal["no-tools", "left-out", "server-dropped"]
    model: str


class ServerRequest(TypedDict):
    url: str
    #: A request with a body is a POST.
    body: Json | None
    #: The key to send, or else the reference to a stored one.
    key: str | None
    storedKey: str | None
    seconds: float


class ServerResponse(TypedDict):
    #: 0 if no response came.
    status: int
    #: None unless the body is JSON.
    json: Any
    #: For a failure: DSH's kind of code for it, and the server's words without the key.
    code: str
    words: str
