"""What the tests share. The Host is always the real DSH, and only the model is scripted."""

import socket
import time


def until(condition, timeout=20):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition did not come true in time."
        time.sleep(0.01)
    return value


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def said(conversation):
    return [(message.role, message.text) for message in conversation.messages if message.text]


def shares_prefix(side, parent):
    """Whether the side request begins with the parent's tools, system prompt and messages."""
    same = all(side.body.get(key) == parent.body.get(key) for key in ("tools", "system"))
    return same and side.messages[: len(parent.messages)] == parent.messages
