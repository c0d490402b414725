"""DeepSeek's key and address, which the embedded Host takes from its environment."""

from __future__ import annotations

import os
from urllib.parse import urlsplit

KEY_VARIABLE = "DEEPSEEK_API_KEY"
_OWN_HOST = "api.deepseek.com"


def kernel_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def gateway_url() -> str:
    """`DEEPSEEK_BASE_URL`, or nothing if it names DeepSeek's own API.

    People give that API's OpenAI address, under which the path that DSH calls does not exist.
    """
    url = os.environ.get("DEEPSEEK_BASE_URL", "").strip()
    return "" if urlsplit(url if "//" in url else f"//{url}").hostname == _OWN_HOST else url
