"""A notebook's settings."""

from __future__ import annotations

from traitlets import Bool, Enum, Float, Int, Unicode
from traitlets.config import Configurable


class Settings(Configurable):
    """What the core is given. It never looks for settings by itself."""

    permission = Enum(
        ["read-only", "workspace-write", "danger-full-access"],
        default_value="read-only",
        help="The permission preset that a new main chat starts in.",
    ).tag(config=True)

    agent_preset = Enum(
        ["notebook", "standard"],
        default_value="notebook",
        help="The tools and prompt of a new chat: ours for notebooks, or DSH's full set.",
    ).tag(config=True)

    context = Bool(
        True,
        help="Attach notebook context to questions, and let the agent use the notebook tools.",
    ).tag(config=True)

    context_budget = Int(
        24_000,
        min=500,
        max=1_000_000,
        help="The most characters of notebook context to attach to one question.",
    ).tag(config=True)

    side_web_tools = Bool(
        False,
        help="Let new side conversations run web_search and web_fetch, without asking.",
    ).tag(config=True)

    idle_minutes = Float(
        5,
        min=0.01,
        help="How long an embedded Host started from here outlives its last kernel and turn.",
    ).tag(config=True)

    ca_file = Unicode(
        "",
        help="A PEM file with the certificate authority of an attached HTTPS Host.",
    ).tag(config=True)
