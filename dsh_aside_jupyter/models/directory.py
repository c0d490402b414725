"""The providers of DSH's catalogue, with what it does not say of them."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from ..host.deepseek import KEY_VARIABLE
from ..host.protocol import Json

DEEPSEEK = "deepseek-official"
#: It has only a sign-in through the browser.
_WITHOUT_KEYS = {"openai-codex"}
_WORDS = {"ai": "AI", "ams": "AMS", "cn": "CN", "sgp": "SGP"}


@dataclass(frozen=True)
class Provider:
    id: str
    name: str = ""
    #: The environment variables that may hold its key, and its address.
    key_variables: tuple[str, ...] = ()
    url_variables: tuple[str, ...] = ()
    #: Other settings that it takes, named as their environment variables are.
    settings: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    #: Settings for signing in without a key. Any one of them is a sign that this can be done.
    cloud_credentials: tuple[str, ...] = ()
    #: The model to begin with. The catalogue is in the order of the alphabet.
    first_model: str = ""

    @property
    def offered_variable(self) -> str | None:
        """The variable of this process that holds a key or credentials for it."""
        return next(filter(os.environ.get, self.key_variables + self.cloud_credentials), None)


_KNOWN = [
    Provider(DEEPSEEK, "DeepSeek", (KEY_VARIABLE,)),
    Provider(
        "anthropic",
        "Anthropic",
        ("ANTHROPIC_API_KEY",),
        ("ANTHROPIC_BASE_URL",),
        first_model="claude-sonnet-5-5",
    ),
    Provider(
        "openai",
        "OpenAI",
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        first_model="gpt-5.5",
    ),
    Provider(
        "google",
        "Google Gemini",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        first_model="gemini-flash-latest",
    ),
    Provider(
        "azure",
        "Azure OpenAI",
        ("AZURE_OPENAI_API_KEY",),
        ("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"),
        ("AZURE_OPENAI_DEPLOYMENT_NAME_MAP",),
        first_model="gpt-5.5",
    ),
    Provider(
        "amazon-bedrock",
        "Amazon Bedrock",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        settings=("AWS_REGION", "AWS_DEFAULT_REGION"),
        cloud_credentials=(
            "AWS_PROFILE",
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
        ),
        first_model="global.anthropic.claude-sonnet-5-5",
    ),
    Provider(
        "google-vertex",
        "Google Vertex AI",
        ("GOOGLE_CLOUD_API_KEY",),
        cloud_credentials=(
            "GOOGLE_CLOUD_PROJECT",
            "GOOGLE_CLOUD_LOCATION",
            "GOOGLE_APPLICATION_CREDENTIALS",
        ),
        first_model="gemini-3.8-flash",
    ),
    Provider("openrouter", "OpenRouter", first_model="anthropic/claude-sonnet-5.5"),
    Provider("mistral", first_model="mistral-medium-latest"),
    Provider("groq", first_model="openai/gpt-oss-120b"),
    Provider("xai", "xAI", first_model="grok-4.7"),
    Provider("deepseek", "DeepSeek through a gateway"),
    Provider("cloudflare-ai-gateway", required=("CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID")),
    Provider("cloudflare-workers-ai", required=("CLOUDFLARE_ACCOUNT_ID",)),
    Provider("github-copilot", "GitHub Copilot"),
    Provider("huggingface", "Hugging Face"),
    Provider("moonshotai", "Moonshot AI"),
    Provider("moonshotai-cn", "Moonshot AI CN"),
    Provider("nvidia", "NVIDIA"),
    Provider("zai", "Z.AI"),
    Provider("zai-coding-cn", "Z.AI Coding CN"),
]
FIRST_MODELS = {each.id: each.first_model for each in _KNOWN}


def providers_in(catalogue: list[Json]) -> dict[str, Provider]:
    """From DSH's list of configurable providers: the best known first, and then the rest."""
    built_in = {each["provider"]: each for each in catalogue if "nativeAuth" in each}
    known = {each.id: each for each in _KNOWN if each.id in built_in or each.id == DEEPSEEK}
    providers = known | {
        key: Provider(key) for key in built_in if key not in {*known, *_WITHOUT_KEYS}
    }
    return {key: _completed(each, built_in.get(key, {})) for key, each in providers.items()}


def _completed(provider: Provider, entry: Json) -> Provider:
    name = " ".join(_WORDS.get(word, word.title()) for word in provider.id.split("-"))
    first_variable = tuple(entry.get("nativeAuth", {}).get("env", [])[:1])
    return replace(
        provider, name=provider.name or name, key_variables=provider.key_variables or first_variable
    )
