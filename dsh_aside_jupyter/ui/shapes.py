"""The JSON that the browser gets."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import cast

from ..chat.anchor import Anchor
from ..chat.asking.interactions import Interaction
from ..chat.conversation import Conversation
from ..chat.main import MainChat
from ..chat.rail import AsideRecord
from ..chat.side.aside import AsideChat
from ..models.catalog import Listed
from ..models.directory import DEEPSEEK
from ..models.providers import Standing
from ..models.servers import is_server
from ..notebook.content import IMAGE_LEFT_OUT
from ..probe.cutting import clip
from ..transcript.diffs import argument_lines, change_of
from ..transcript.gists import gist_of
from ..transcript.messages import ImagePart, Message, Part, TextPart, ToolPart, text_of
from . import protocol

_TOOL_TEXT_LIMIT = 50_000
_PRESENTED = re.compile(r"^Presented (.+)", re.MULTILINE)


def message_shape(message: Message) -> protocol.Message:
    return {
        "id": message.id,
        "role": message.role,
        "turn": message.turn,
        "state": message.state,
        "notice": message.notice,
        "parts": [part_shape(part) for part in message.parts],
        "hasContext": bool(message.context),
        "lacksImage": IMAGE_LEFT_OUT in text_of(message.context),
    }


def part_shape(part: Part) -> protocol.Part:
    match part:
        case TextPart():
            return {"kind": part.kind, "text": part.text}
        case ImagePart():
            return {"kind": "image", "image": cast("protocol.StoredImage", part.image)}
        case ToolPart():
            diff = change_of(part.name, part.arguments, part.hunks)
            arguments = argument_lines(part.name, part.arguments, beside_diff=bool(diff))
            return {
                "kind": "tool",
                "name": part.name,
                "state": part.state,
                "gist": gist_of(part),
                "arguments": clip("\n".join(arguments), _TOOL_TEXT_LIMIT),
                "result": clip(part.result, _TOOL_TEXT_LIMIT),
                "images": cast("list[protocol.StoredImage]", part.images),
                "diff": diff,
                "files": _presented(part),
            }


def _presented(call: ToolPart) -> list[str]:
    is_presenting = (call.name, call.state) == ("present", "done")
    return _PRESENTED.findall(call.result) if is_presenting else []


def interaction_shape(interaction: Interaction) -> protocol.Interaction:
    arguments, diff = interaction.details
    return {
        "id": interaction.id,
        "tool": interaction.tool,
        "reason": interaction.reason,
        "scope": interaction.scope,
        # Never cut: the user is about to allow exactly this.
        "arguments": arguments,
        "diff": diff,
        "questions": cast("list[protocol.Question]", interaction.questions),
        "isPrompting": interaction.is_prompting,
    }


def conversation_shape(conversation: Conversation) -> protocol.ConversationState:
    facts, route = conversation.fold.facts, conversation.route
    errors = {key: str(each.error) for key, each in conversation.pending.items() if each.error}
    shape: protocol.ConversationState = {
        "conversation": conversation.id,
        "exists": bool(conversation.fold.turn),
        "kind": conversation.kind,
        "status": conversation.status,
        "model": route.key if route else None,
        "effort": route.reasoning_effort if route else None,
        "usage": cast("protocol.Usage", asdict(facts.usage)),
        "contextTokens": facts.context_tokens,
        "contextWindow": conversation.host.models.known_window(route),
        "waiting": [{**message_shape(m), "error": errors.get(m.id)} for m in conversation.waiting],
        "interactions": [interaction_shape(each) for each in conversation.interactions],
    }
    match conversation:
        case MainChat():
            shape |= {"title": facts.title, "permission": conversation.permission}
            can_choose = conversation.host.connection.has_plugin and not conversation.fold.turn
            shape["agentPreset"] = conversation.agent_preset if can_choose else None
            shape |= {"exists": conversation.exists, "outage": str(conversation.outage or "")}
        case AsideChat():
            shape |= {
                "anchor": _anchor_shape(conversation.anchor),
                "exists": not conversation.is_draft,
            }
            shape |= {"outage": str(conversation.outage or "")}
    return shape


def _anchor_shape(anchor: Anchor) -> protocol.Anchor:
    return cast("protocol.Anchor", anchor.to_wire())


def aside_shape(aside_id: str, record: AsideRecord) -> protocol.AsideEntry:
    anchor = _anchor_shape(record.anchor)
    return {"id": aside_id, "title": record.title, "updatedAt": record.updated_at, "anchor": anchor}


def model_shape(listed: Listed) -> protocol.Model:
    reasoning = listed.model.reasoning
    # A provider that names no default is sent no effort, which turns reasoning off if it can be.
    unset = "off" if "off" in listed.efforts else None
    return {
        "key": listed.route.key,
        "name": listed.model.name,
        "provider": listed.provider_name,
        "providerId": listed.provider,
        "efforts": listed.efforts,
        "defaultEffort": (reasoning and reasoning.default_effort) or unset,
    }


def provider_shape(standing: Standing) -> protocol.Provider:
    provider = standing.provider
    return {
        "id": provider.id,
        "name": provider.name,
        "isServer": is_server(provider.id),
        "isAdded": standing.is_added,
        "isRemovable": standing.is_stored,
        "takesUrl": not (is_server(provider.id) or provider.id == DEEPSEEK),
        "url": standing.url,
        "settings": [*provider.required, *provider.settings[:1], *provider.cloud_credentials],
        "isKeyOptional": bool(provider.cloud_credentials),
        # The chat itself offers DeepSeek's, when the Host has another.
        "offer": None if provider.id in (DEEPSEEK, "deepseek") else provider.offered_variable,
    }
