"""Strict stand-ins on loopback for the providers whose protocols DSH speaks.

Each refuses what its provider refuses, in that provider's error format. The rules come from the
providers' references, their own SDKs and their error messages, and never from what DSH sends. A
stand-in knows only the models and the features that a chat with tools needs, and refuses the rest.
"""

from .anthropic import Anthropic
from .bedrock import Bedrock, SignedBedrock
from .completions import Groq, OpenRouter
from .gemini import Gemini, Vertex
from .mistral import Mistral
from .radius import Radius
from .responses import Azure, OpenAI

__all__ = [
    "Anthropic",
    "Azure",
    "Bedrock",
    "Gemini",
    "Groq",
    "Mistral",
    "OpenAI",
    "OpenRouter",
    "Radius",
    "SignedBedrock",
    "Vertex",
]
