"""A channel between the kernel and the page that works while a cell is running.

Comms wait for the running cell, and a subshell destroys its matplotlib figure. So messages come
up on the control channel, and go down on IOPub. This is semi-private API of ipykernel 6 and 7,
and all our use of it is here.
"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, ClassVar

from ..errors import DshError
from ..host import loop
from ..text import encodable
from .inspector import notebook_of

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .page import Page

MESSAGE_TYPE = "dsh_aside"


class Bridge:
    _of_shell: ClassVar[dict[InteractiveShell, Bridge]] = {}

    def __init__(self, shell: Any) -> None:
        self.notebook = notebook_of(shell)
        self.has_extension = False
        self.sidebar_opened = loop.Signal[None]()
        self._kernel = kernel = shell.kernel
        self._page: Page | None = None
        kernel.control_handlers[MESSAGE_TYPE] = self._on_control
        self._publish_status = kernel._publish_status
        kernel._publish_status = self._publish_other_status

    @classmethod
    def of(cls, shell: InteractiveShell | None) -> Bridge | None:
        """None outside ipykernel."""
        if not (shell and hasattr(getattr(shell, "kernel", None), "control_handlers")):
            return None
        if shell not in cls._of_shell:
            cls._of_shell[shell] = cls(shell)
        return cls._of_shell[shell]

    @property
    def page(self) -> Page:
        if not self._page:
            from .page import Page

            self._page = Page(self.notebook, self.send, self.sidebar_opened)
        return self._page

    @property
    def is_batch(self) -> bool:
        """Whether the running cell was sent by a program such as nbclient."""
        return not self._kernel._allow_stdin

    @property
    def parent(self) -> dict[str, Any]:
        """The request that the shell is working on."""
        return dict(self._kernel.get_parent("shell"))

    def send(self, content: dict[str, Any]) -> None:
        self._publish(MESSAGE_TYPE, content, None)

    def update_display(self, display_id: str, data: dict[str, Any], parent: dict[str, Any]) -> None:
        """Unlike IPython's own, safe from any thread and while another cell captures output."""
        content = {"data": data, "metadata": {}, "transient": {"display_id": display_id}}
        self._publish("update_display_data", content, parent)

    def _publish(self, kind: str, content: dict[str, Any], parent: dict[str, Any] | None) -> None:
        kernel = self._kernel
        # The sockets are gone once the kernel has begun to shut down.
        with contextlib.suppress(AttributeError):
            kernel.session.send(kernel.iopub_socket, kind, encodable(content), parent=parent)

    def _on_control(self, _stream: object, _identities: object, message: dict[str, Any]) -> None:
        # Only hand it over: this thread also serves interrupts.
        content = message["content"]
        try:
            loop.soon(self._receive, content)
        except DshError as error:
            # The loop cannot start, and the page would otherwise wait for ever.
            if "to" in content:
                self.send({"to": content["to"], "frame": {"gone": str(error)}})

    def _receive(self, content: dict[str, Any]) -> None:
        self.page.receive(content)

    def _publish_other_status(self, status: str, channel: str, parent: Any = None) -> None:
        # Each control message is wrapped in "busy" and "idle". For ours, that would tell the page
        # and the server that a working kernel is idle, and the server might then cull it.
        header = (parent or self._kernel.get_parent(channel)).get("header", {})
        if header.get("msg_type") != MESSAGE_TYPE:
            self._publish_status(status, channel, parent)
