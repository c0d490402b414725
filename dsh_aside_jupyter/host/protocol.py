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
#: The event that logs a `Notice` or a `SubagentRefusal`.
NOTICE_EVENT = "plugin:dsh-aside-jupyter/notice"
#: The id of each server that the user has added begins with this.
SERVER_PREFIX = "server-"
#: The `error.code` of a tool call that a rule or the user did not allow.
REFUSED = "JUPYTER_REFUSED"
#: The options of an approval, which reaches a client as one of DSH's questions.
ALLOW_ONCE = "Allow once"
ALLOW_FOR_TURN = "Allow for this turn"
REJECT = "Reject"
#: DSH's library for providers keeps this many tokens of a window free, and cuts the answer to
#: make it so. That leaves a 4,096-token model one token to answer in, so we declare small windows
#: this much larger than they are.
ADAPTER_RESERVE = 4096
#: A model whose window is smaller than this gets the small prompt.
SMALL_WINDOW = 16_000

Mode = Literal["read-only", "workspace-write", "danger-full-access"]
Outcome = Literal["run", "ask", "refuse", "fail"]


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


class _Paths(TypedDict):
    #: The open notebook and its copies.
    hidden: list[str]
    #: The files and folders of its Jupyter and its IPython that no file tool may open.
    private: list[str]
    #: The Python environment.
    readable: list[str]


class ChatPolicy(_Paths):
    """The rules of a main chat. Its asides and subagents fall under them too."""

    #: The notebook tools. Their calls are relayed to the chat's owner.
    tools: list[Declaration]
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
    #: The values to mask in what tools return. The Host keeps them in memory alone.
    secrets: list[str]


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
    #: What DSH would log as the `error` of the result.
    error: Json | None
    #: Whether DSH put the rest of a long result in a file, which has since been deleted.
    spilled: bool


class GuardedCall(_Paths):
    """A tool call, with all that the guard needs in order to judge it."""

    name: str
    arguments: Any
    actor: Literal["chat", "subagent", "side"]
    #: The tools that run in a side conversation.
    allow: list[str]
    mode: Mode
    #: What a relative path starts from.
    cwd: str
    #: The chat's first working directory, and its present one.
    folders: list[str]
    home: str
    spills: list[str]
    notebookTools: list[str]
    seesNotebook: bool
    canSearch: bool
    secrets: list[str]


class Sandbox(TypedDict):
    mode: Mode
    workspaceRoot: str


class _Request(TypedDict):
    reason: str
    #: What can be allowed for the rest of the turn. Empty if nothing can.
    scope: str
    #: For a change to a file: its text now, and afterwards.
    before: str | None
    after: str | None
    arguments: Any


class Verdict(_Request):
    """Its `arguments` and its `sandbox` are those to run the call with."""

    kind: Outcome
    sandbox: Sandbox


class Approval(_Request):
    """Its `arguments` are the model's own."""

    tool: str


class Screened(TypedDict):
    value: Any
    hasFailed: bool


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


class SubagentRefusal(TypedDict):
    kind: Literal["subagent-refused"]
    tool: str
    arguments: str
    reason: str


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
