"""A real kernel, driven as a front end drives it."""

import ast
import os
import queue
import sys
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client import KernelManager

OLDER_IPYKERNEL = Path(sys.prefix, "ipykernel6")


@dataclass
class Result:
    request: str
    outputs: list = field(default_factory=list)
    status: str = ""

    @property
    def text(self):
        """What was printed, and each traceback."""
        return "".join(o.get("text", "") + "\n".join(o.get("traceback", [])) for o in self.outputs)

    @property
    def displays(self):
        return [output["data"] for output in self.outputs if "data" in output]

    @property
    def markdown(self):
        return self.displays[-1]["text/markdown"]


class Kernel:
    """With `batch` it sends cells as nbclient does, and otherwise as a page does."""

    def __init__(
        self, folder, notebook="analysis.ipynb", *, batch=True, python=sys.executable, **variables
    ):
        self.batch = batch
        self.messages = []
        if notebook:
            variables["JPY_SESSION_NAME"] = str(folder / notebook)
        self.manager = KernelManager()
        self.manager.kernel_spec.argv[0] = str(python)
        self.manager.start_kernel(cwd=str(folder), env={**os.environ, **variables})
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    @property
    def pid(self):
        return self.manager.provisioner.pid

    def start(self, code, cell_id=None, *, silent=False):
        content = {"code": code, "silent": silent, "allow_stdin": not self.batch}
        metadata = {"cellId": cell_id or uuid.uuid4().hex[:8]}
        message = self.client.session.msg("execute_request", content, metadata=metadata)
        message["content"]["stop_on_error"] = False
        self.client.shell_channel.send(message)
        return Result(message["header"]["msg_id"])

    def finish(self, result, timeout=60):
        while True:
            message = self.next_message(timeout)
            if message["parent_header"].get("msg_id") != result.request:
                continue
            if message["content"].get("execution_state") == "idle":
                break
            if message["msg_type"].endswith(("stream", "display_data", "error", "_result")):
                result.outputs.append(message["content"])
        # Earlier replies may be unread: a slow start, for one, is asked twice for its kernel info.
        while not result.status:
            reply = self.client.get_shell_msg(timeout=60)
            if reply["parent_header"]["msg_id"] == result.request:
                result.status = reply["content"]["status"]
        return result

    def run(self, code, cell_id=None, *, fails=False, timeout=60, silent=False):
        result = self.finish(self.start(code, cell_id, silent=silent), timeout)
        assert (result.status == "error") == fails, result.text
        return result

    def value(self, expression):
        return ast.literal_eval(self.run(f"print(repr({expression}))").text)

    def next_message(self, timeout=60):
        self.messages.append(self.client.get_iopub_msg(timeout=timeout))
        return self.messages[-1]

    def drain(self):
        try:
            while True:
                self.next_message(0.2)
        except queue.Empty:
            return self.messages

    def control(self, content):
        self.client.control_channel.send(self.client.session.msg("dsh_aside", content))

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)
