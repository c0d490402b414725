"""Our sidebar, our widget and Jupyter AI's chat panel, behind one interface."""

from __future__ import annotations

import contextlib
import json
import time
import uuid
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path

from playwright.sync_api import BrowserContext, Locator

from dsh_aside_jupyter.testing import Step, ToolCall
from tests.browser.lab import LOAD, Lab, Server
from tests.support import unused_port
from tests.support.kernels import Kernel

from .bench import Bench
from .inputs import exchange, long_chat
from .stopwatch import Lap, until_text

_PERSONA = "jupyter-ai-personas::jupyter_ai_jupyternaut::JupyternautPersona"


def new_word() -> str:
    return f"W{uuid.uuid4().hex[:8]}"


class Panel(ABC):
    lab: Lab
    _last_text: str

    def __init__(self, bench: Bench, browser: BrowserContext, server: Server) -> None:
        self.bench = bench
        self.browser = browser
        self.server = server

    @abstractmethod
    def open(self, messages: int) -> Lap:
        """Open a stored chat in a new page, timed until its last message is there."""

    @abstractmethod
    def reopen(self) -> Lap:
        """Close it, reload the page, and open it again."""

    @property
    @abstractmethod
    def box(self) -> Locator: ...

    def ask(self, until: str, *steps: Step, then: str = "") -> Lap:
        """From Enter until the text `until` is there. `then` answers the result of a tool call."""
        page, question = self.lab.page, f"Question {uuid.uuid4().hex}"
        self.bench.model.reset()
        self.bench.model.reply(*steps, when=question)
        if then:
            self.bench.model.reply(then)
        self.box.fill(question)
        page.wait_for_timeout(0 if self.bench.quick else 1000)
        return until_text(page, until, partial(page.keyboard.press, "Enter"), "keydown")

    def first_token(self) -> float:
        word = new_word()
        return self.ask(word, f"{word} is the answer.").in_dom

    def close(self) -> None:
        self.lab.close()


class Ours(Panel):
    @property
    @abstractmethod
    def view(self) -> Locator: ...

    @abstractmethod
    def _reveal(self) -> Lap: ...

    def with_set_up(self, cells: list[str]) -> list[str]:
        return cells

    def prepare(self, messages: int, cells: list[str] | None = None) -> Path:
        """A notebook whose chat has that many messages."""
        chat = long_chat(self.server.root, max(2, messages // 2)).id
        path = self.server.write(self.with_set_up(cells or [""]))
        with contextlib.closing(Kernel(path.parent, path.name)) as kernel:
            kernel.run(f"{LOAD}\n%dsh --resume {chat}")
        return Path(path)

    def open(self, messages: int) -> Lap:
        return self.show(self.prepare(messages), f"Answer {max(2, messages // 2)}:")

    def show(self, path: Path, last_text: str) -> Lap:
        self.lab, self._last_text = Lab(self.browser, self.server, path), last_text
        return self._reveal_when_settled()

    def reopen(self) -> Lap:
        self.lab.page.evaluate("jupyterapp.shell.collapseRight()")
        self.lab.page.wait_for_timeout(1000)
        self.lab.reload()
        return self._reveal_when_settled()

    @property
    def box(self) -> Locator:
        return self.view.locator("textarea")

    def ask(self, until: str, *steps: Step, then: str = "") -> Lap:
        lap = super().ask(until, *steps, then=then)
        # Not by role, which takes the driver many seconds in a page with a very long answer.
        self.lab.page.wait_for_function("!document.querySelector('.dsh-busy')")
        return lap

    def turn_with(self, call: ToolCall) -> Lap:
        word = new_word()
        return self.ask(word, call, then=word)

    def heap_megabytes(self) -> float:
        devtools = self.browser.new_cdp_session(self.lab.page)
        devtools.send("HeapProfiler.collectGarbage")
        return float(devtools.send("Runtime.getHeapUsage")["usedSize"] / 2**20)

    def _reveal_when_settled(self) -> Lap:
        self.lab.page.evaluate("jupyterapp.shell.collapseRight()")
        self.lab.page.wait_for_timeout(0 if self.bench.quick else 2000)
        return self._reveal()


class Sidebar(Ours):
    @property
    def view(self) -> Locator:
        found: Locator = self.lab.sidebar
        return found

    def _reveal(self) -> Lap:
        return until_text(self.lab.page, self._last_text, self.lab.open_sidebar, "pointerdown")


class Widget(Ours):
    @property
    def view(self) -> Locator:
        found: Locator = self.lab.cell(0)
        return found

    def with_set_up(self, cells: list[str]) -> list[str]:
        return [f"{LOAD}\n%dsh", *cells]

    def _reveal(self) -> Lap:
        return until_text(self.lab.page, self._last_text, partial(self.lab.run, 0))


class Theirs(Panel):
    @staticmethod
    def serve(bench: Bench) -> Server:
        folder = bench.folder / "peer"
        (folder / "config").mkdir(parents=True)
        settings = {
            "PersonaManager": {"default_persona_id": _PERSONA},
            "JupyternautExtension": {"initial_language_model": "openai/gpt-4"},
            "MCPExtensionApp": {"mcp_port": unused_port()},
        }
        (folder / "config/jupyter_config.json").write_text(json.dumps(settings))
        return Server(folder, python=bench.peer, **bench.peer_environment)

    def open(self, messages: int) -> Lap:
        self.lab = Lab(self.browser, self.server, self.server.write([""]))
        turns = max(2, messages // 2)
        texts = [text for n in range(1, turns + 1) for text in exchange(n)]
        stored = [
            {
                "id": str(uuid.uuid4()),
                "type": "msg",
                "body": text,
                "sender": "ab"[at % 2],
                "time": time.time() - len(texts) + at,
            }
            for at, text in enumerate(texts)
        ]
        users = {name: {"username": name, "name": name, "display_name": name} for name in "ab"}
        path = self.lab.path.with_suffix(".chat")
        path.write_text(
            json.dumps({"messages": stored, "users": users, "attachments": {}, "metadata": {}})
        )
        self._last_text = f"Answer {turns}:"
        return self._open_chat()

    def reopen(self) -> Lap:
        self.lab.page.evaluate("jupyterapp.shell.collapseLeft()")
        self.lab.page.goto(self.lab.page.url + "?reset")
        self.lab.wait_for_kernel()
        return self._open_chat()

    def _open_chat(self) -> Lap:
        path = self.lab.path.with_suffix(".chat").relative_to(self.server.root).as_posix()
        self.lab.page.wait_for_timeout(2000)
        command = partial(
            self.lab.command, "jupyterlab-chat:open", {"filepath": path, "inSidePanel": True}
        )
        return until_text(self.lab.page, self._last_text, command)

    @property
    def box(self) -> Locator:
        found: Locator = (
            self.lab.page.locator(".jp-chat-input-container").get_by_role("combobox").last
        )
        return found
