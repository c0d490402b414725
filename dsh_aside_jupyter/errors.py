"""Every error that the package raises. No message holds a token or a key.

DshError
├── InputError        an empty question, an unknown model, something past a limit
├── NoModelError      no provider is configured yet
├── ModelError        the provider refused or failed a call
├── ReplyTimeout      `result(timeout=…)` ran out; the turn goes on
├── HostUnavailable   the Host cannot be started, reached or understood
└── HostError         the Host refused a call
    └── PluginMissing
"""

DISK_FULL = "The disk of the Host's home is full. Free some space, then retry."


class DshError(Exception):
    """The base of all our errors."""

    def _render_traceback_(self) -> list[str]:
        # IPython prints this in place of a traceback. The message already says what to do.
        return [f"{type(self).__name__}: {self}"]


class InputError(DshError, ValueError):
    """What was asked for cannot be done as given."""


class NoModelError(DshError):
    """No provider is configured."""

    def __init__(self) -> None:
        super().__init__(
            "No model is configured. Set DEEPSEEK_API_KEY, or run %dsh in JupyterLab to add a"
            " provider or an OpenAI-compatible server, or to start the offline demo. In a script,"
            " call client.add_provider or client.add_server."
        )


class ModelError(DshError):
    """The provider refused or failed a call."""


class ReplyTimeout(DshError, TimeoutError):
    """An answer was not complete in time."""


class HostUnavailable(DshError):
    """The Host cannot be started, reached or understood."""


class HostError(DshError):
    """The Host refused a call. `code` is DSH's name for the reason."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class PluginMissing(HostError):
    """An attached Host does not have our plugin."""

    def __init__(self) -> None:
        super().__init__(
            "This needs our plugin in the Host. To mount it, run `dsh-aside patch --install`"
            " with the Host's DSH_HOME. The Host need not be restarted."
        )
