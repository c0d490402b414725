"""Masking secrets in everything that is sent to a model, and putting them back in its edits."""

from .known import find_secrets
from .masker import Masker
from .names import looks_secret
from .restoring import MaskedSecretError
from .spans import MASK
from .tables import is_secret_cell

__all__ = ["MASK", "MaskedSecretError", "Masker", "find_secrets", "is_secret_cell", "looks_secret"]
