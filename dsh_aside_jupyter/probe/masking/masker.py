"""The masker, which joins what each kind of search finds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..cutting import clip
from .assignments import find_assigned
from .formats import find_by_shape
from .labels import find_labels
from .phrases import find_in_phrases
from .restoring import refuse_overwriting, restore_secrets
from .spans import MASK, Span, before_masking, masked, merged, tidied
from .tables import find_in_columns

# A cut leaves this much more on each side for masking to see, and then cuts again.
_MARGIN = 2000
# A bound on the passes keeps masking linear.
_FURTHER_PASSES = 3


class Masker:
    """Masks the secrets that it is given, and those that it recognises."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # A mask counts as a secret, so that no part of one is ever masked again.
        self._secrets = {MASK, *filter(None, secrets)}

    @property
    def known(self) -> list[str]:
        """The secrets that it was given."""
        return sorted(self._secrets - {MASK})

    def secrets_in(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self._spans(text)]

    def mask(self, text: str) -> str:
        """The result has the same lines, and masking it again changes nothing."""
        return masked(text, self._spans(text))

    def clip(self, text: str, limit: int) -> str:
        """Masked, then cut: a cut through a secret would leave a part that masking misses."""
        if len(text) <= limit + 4 * _MARGIN:
            return clip(self.mask(text), limit)
        head, tail = text[: limit * 2 // 3 + _MARGIN], text[-(limit // 3 + _MARGIN) :]
        head, tail = self.mask(head)[:-_MARGIN], self.mask(tail)[_MARGIN:]
        return clip(f"{head} […cut…] {tail}", limit)

    def restore(self, proposed: str, original: str) -> str:
        """`proposed` with its secrets back, given that it rewrites the masked form of `original`.

        Pass both texts whole. Raises `MaskedSecretError` unless every mask is in the same place
        as before.
        """
        if MASK not in proposed:
            return proposed
        spans = self._spans(original)
        secrets = [original[start:end] for start, end in spans]
        if set(secrets) <= {MASK}:
            refuse_overwriting(proposed, original, self.mask)
            return proposed
        return restore_secrets(proposed, masked(original, spans), secrets, self._spans)

    def _spans(self, text: str) -> list[Span]:
        """A mask can change how the text beside it reads, so that text is searched again."""
        spans = self._search(text)
        for _ in range(_FURTHER_PASSES):
            if not self._is_more_near(text, spans):
                break
            spans = tidied(text, before_masking(self._search(masked(text, spans)), spans))
        return spans

    def _is_more_near(self, text: str, spans: list[Span]) -> bool:
        if not spans:
            return False
        shown = masked(text, spans)
        around = merged((max(0, at - _MARGIN), at + _MARGIN) for at, _ in _find(MASK, shown))
        parts = (shown[start:end] for start, end in around)
        return any(masked(part, self._search(part)) != part for part in parts)

    def _search(self, text: str) -> list[Span]:
        known = [span for secret in self._secrets for span in _find(secret, text)]
        return tidied(text, [*known, *_recognise(text)])


def _find(literal: str, text: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(literal, end)) >= 0:
        end = start + len(literal)
        yield start, end


def _recognise(text: str) -> Iterator[Span]:
    in_ascii = text.encode("ascii", "replace")
    yield from find_by_shape(text, in_ascii)
    yield from find_in_phrases(text)
    labels = list(find_labels(text, in_ascii))
    yield from find_in_columns(text, labels)
    start = end = 0
    for label in labels:
        # Skipping a label inside the last value keeps a run such as "token=token=…" linear.
        if not start <= label.start < end:
            for start, end in find_assigned(text, label):
                yield start, end
