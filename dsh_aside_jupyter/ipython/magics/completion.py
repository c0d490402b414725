"""Tab completion of flags, models, efforts and `@` mentions."""

from __future__ import annotations

import re

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)

from ...errors import DshError
from ...host import loop
from ...ui.flags import FLAGS
from .. import runtime

_OUR_LINE = re.compile(r"\s*%%?(dsh|btw|side)\s+(.*)")


@context_matcher(identifier="dsh_aside_jupyter")  # type: ignore[untyped-decorator]
def complete(context: CompletionContext) -> SimpleMatcherResult:
    line = _OUR_LINE.match(context.text_until_cursor)
    options = _options(line[1], line[2], context.token) if line else []
    found = [SimpleCompletion(option) for option in options if option.startswith(context.token)]
    return {"completions": found, "suppress": bool(found)}


def _options(magic: str, typed: str, token: str) -> list[str]:
    before = typed.removesuffix(token)
    if before.endswith("@"):
        notebook = runtime.notebook()
        return notebook.inspector.variable_names() if notebook else []
    flag = before.rstrip(" =").rpartition(" ")[2]
    if flag not in ("--model", "--effort"):
        return FLAGS[magic] if token.startswith("-") or not typed else []
    try:
        models = runtime.notebook_session().host.models
        loop.run(models.load())
    except DshError:
        return []
    if flag == "--model":
        return [each.model.id for each in models.listed]
    return list(dict.fromkeys(effort for each in models.listed for effort in each.efforts))
