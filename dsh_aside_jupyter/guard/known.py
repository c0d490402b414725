"""The secrets that the guard knows by their values, and so masks wherever they turn up."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from ..host.protocol import GuardedCall
from ..probe.masking import Masker, find_secrets

_LARGEST_STORE = 100_000


def masker_for(call: GuardedCall, folder: Path) -> Masker:
    """The same for every tool, or an edit could not tell what a mask in a read stood for."""
    stored = _in_stores(folder, Path(call["home"]))
    return Masker([*call["secrets"], *_in_environment(), *stored])


@cache
def _in_environment() -> set[str]:
    return find_secrets(list(os.environ.items()))


def _in_stores(folder: Path, home: Path) -> set[str]:
    """A command can print these with no label, as `source .env; echo $TOKEN` does."""
    paths = [*folder.glob(".env*"), home / ".credentials.yaml", *home.glob("jupyter/hosts/*.json")]
    readable = [path for path in paths if path.is_file() and os.access(path, os.R_OK)]
    texts = [p.read_text("utf-8", "replace") for p in readable if p.stat().st_size < _LARGEST_STORE]
    found = Masker([]).secrets_in("\n".join(texts))
    # A password such as "postgres" is a word of much else that the model needs to read.
    return {each for each in found if len(each) >= 16 or (len(each) >= 8 and not each.isalpha())}
