"""What is typed in a composer: questions, slash commands and completions."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from typing import Literal

from ...chat.asking.question import Question
from ...chat.conversation import Conversation
from ...chat.export import export
from ...chat.main import MainChat
from ...chat.side.aside import AsideChat
from ...chat.side.thread import SideThread
from ...errors import InputError
from ...host.wire import Json
from ...probe.cutting import one_line
from ..flagged import choose_model, thread_for
from ..flags import Line, parse
from ..protocol import Completion
from ..surface import Surface
from .registry import Uploads, action, images_of

# A path such as /usr/bin is not a command.
_COMMAND = re.compile(r"/([a-z][a-z-]*)(?:\s+(.*))?", re.DOTALL)
_OUR_COMMANDS = {
    "btw": "One throwaway answer",
    "side": "A throwaway thread",
    "model": "Choose the model of this conversation",
    "export": "Save as Markdown",
    "compact": "Compact older conversation history",
}
_OFFERED = {
    "main": ["btw", "side", "model", "export"],
    "aside": ["model", "compact", "export"],
    "side": ["btw", "side", "model", "export"],
    "btw": [],
}
_COMPLETIONS = 30
_MODEL = "/model "


@action
async def send(
    surface: Surface,
    pane: str,
    text: str,
    request: str,
    images: Uploads | None = None,
    context: bool = True,
) -> Json | None:
    """`context` is what the Notebook box showed. It can hold the notebook back, never send it."""
    shown = surface.pane(pane)
    question = Question(text, images_of(images), context=None if context else False, id=request)
    command = _COMMAND.fullmatch(text.strip())
    if command and not await _is_skill(shown.conversation, command[1]):
        return await _run_command(surface, pane, command[1], command[2] or "", question)
    # Asking can change the question's id.
    shown.include(shown.conversation.ask(question).id)
    return None


@action
async def complete(surface: Surface, pane: str, word: str) -> list[Completion]:
    """What a word that starts with `/` or `@` may become."""
    conversation = surface.pane(pane).conversation
    if word.startswith(_MODEL):
        return _models(surface, word.removeprefix(_MODEL))
    if word.startswith("/"):
        options = await _commands(conversation)
    else:
        paths = await surface.chat.paths(word[1:])
        options = _mentions(surface, word[1:]) | {_path_mention(path): "" for path in paths}
    start = word if word.startswith("/") else ""
    matching = [(text, detail) for text, detail in options.items() if text.startswith(start)]
    return [{"text": text, "detail": detail} for text, detail in matching[:_COMPLETIONS]]


async def _is_skill(conversation: Conversation, name: str) -> bool:
    if not isinstance(conversation, MainChat) or name in _OUR_COMMANDS:
        return False
    await conversation.create()
    return any(skill["name"] == name for skill in await conversation.skills())


async def _run_command(
    surface: Surface, pane: str, name: str, rest: str, typed: Question
) -> Json | None:
    conversation = surface.pane(pane).conversation
    match name if name in _OFFERED[conversation.kind] else None:
        case "btw":
            line = parse(name, rest, sign="/")
            question = replace(typed, text=line.prose)
            thread = await _thread_from(surface, pane, "btw", line)
            for card in [key for key, each in surface.panes.items() if each.above == pane]:
                surface.remove(card)
            surface.add(thread).above = pane
            thread.ask(question)
        case "side":
            line = parse(name, rest, sign="/")
            thread = await _thread_from(surface, pane, "side", line)
            surface.add(thread)
            if line.prose or typed.images:
                thread.ask(replace(typed, text=line.prose))
            return {"opened": thread.id}
        case "model":
            if not 1 <= len(words := rest.split()) <= 2:
                raise InputError("Name a model, and perhaps an effort: /model deepseek-v4-pro max")
            await conversation.choose_model(*words)
        case "export":
            return {"markdown": await export(conversation)}
        case _ if isinstance(conversation, MainChat | AsideChat):
            said = await conversation.command(typed.text.strip())
            return {"said": said} if surface.pane(pane).questions is not None else None
        case _:
            offered = ", ".join(f"/{each}" for each in _OFFERED[conversation.kind])
            raise InputError(f"/{name} does not run in a side thread. Here you can use {offered}.")
    return None


async def _thread_from(
    surface: Surface, pane: str, kind: Literal["side", "btw"], line: Line
) -> SideThread:
    thread = thread_for(surface.chat, kind, line)
    await choose_model(thread, line)
    # The Notebook box of the composer that it was typed in holds for it too.
    thread.withholds_notebook |= surface.pane(pane).conversation.withholds_notebook
    return thread


async def _commands(conversation: Conversation) -> dict[str, str]:
    commands = {f"/{name}": _OUR_COMMANDS[name] for name in _OFFERED[conversation.kind]}
    if isinstance(conversation, MainChat):
        for each in await conversation.commands() + await conversation.skills():
            commands.setdefault(f"/{each['name']}", each["description"])
    return commands


def _models(surface: Surface, typed: str) -> list[Completion]:
    """A search, since one provider can have hundreds. A whole name is left to be sent."""
    listed = surface.chat.host.models.listed
    if any(typed in (each.route.key, each.model.id) for each in listed):
        return []
    found = [e for e in listed if typed.casefold() in f"{e.route.key} {e.model.name}".casefold()]
    return [{"text": _MODEL + e.route.key, "detail": e.model.name} for e in found[:_COMPLETIONS]]


def _mentions(surface: Surface, start: str) -> dict[str, str]:
    if not (notebook := surface.chat.workspace.notebook):
        return {}
    inspector = notebook.inspector
    names = [name for name in inspector.variable_names() if name.startswith(start)][:_COMPLETIONS]
    lines = inspector.summarise(names, " ".join(names), sys.maxsize)
    options = {f"@{name}": one_line(line.partition(": ")[2], 60) for name, line in lines.items()}
    for cell in reversed(inspector.history.cells() if start else []):
        for mention in (f"In[{cell.number}]", f"Out[{cell.number}]"):
            if mention.startswith(start) and cell.number and not cell.is_noise:
                options[f"@{mention}"] = one_line(cell.source, 60)
    return options


def _path_mention(path: str) -> str:
    return f'@"{path}"' if " " in path else f"@{path}"
