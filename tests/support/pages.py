"""One output of a kernel, driven as its page would drive it."""

import uuid

from dsh_aside_jupyter.notebook.outputs import OUR_OUTPUT


class Page:
    def __init__(self, kernel, cell="%dsh"):
        self.kernel = kernel
        self.surface = kernel.run(cell).displays[0][OUR_OUTPUT]["surface"]
        kernel.control({"to": self.surface, "action": {"type": "sync"}, "page": "test"})

    def act(self, kind, **arguments):
        """Send an action, and return its outcome."""
        action = {"id": uuid.uuid4().hex, "type": kind, **arguments}
        self.kernel.control({"to": self.surface, "action": action, "page": "test"})
        while True:
            for operation in self._operations_in([self.kernel.next_message()]):
                if operation[:2] == ["ack", action["id"]] and operation[2] is not None:
                    return operation[2]

    def send(self, text, pane="root"):
        return self.act("send", pane=pane, text=text, request=uuid.uuid4().hex)

    def state(self, of):
        """The state of the "surface", or of its root "pane"."""
        start = ["surface"] if of == "surface" else ["pane", "root"]
        changes = [op[-1] for op in self._operations_in(self.kernel.drain()) if op[:-1] == start]
        return {key: value for change in changes for key, value in change.items()}

    def message(self, **fields):
        """The latest message with these fields that the page was sent, if there is one."""
        sent = [op[2] for op in self._operations_in(self.kernel.drain()) if op[0] == "put"]
        return next((each for each in reversed(sent) if fields.items() <= each.items()), None)

    def _operations_in(self, messages):
        ours = [m["content"] for m in messages if m["content"].get("to") == self.surface]
        return [operation for content in ours for operation in content["frame"].get("ops", [])]
