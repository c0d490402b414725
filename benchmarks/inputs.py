"""Long answers and long chats."""

from __future__ import annotations

from pathlib import Path

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.conversation.anchor import Anchor
from dsh_aside_jupyter.conversation.fold import Fold
from dsh_aside_jupyter.conversation.thread_log import ThreadLog, message
from dsh_aside_jupyter.host import loop

from .bench import FIRST_WORD, LAST_WORD

_SECTION = """
## Step {n}

The estimate for group {n} moves when the **sample** is small, so compare it with the pooled
mean before you trust it. Its variance is $\\sigma_{{{n}}}^2 = \\frac{{1}}{{n}}\\sum_i (x_i - \\mu)^2$,
and the interval narrows only with the square root of the count. Outliers matter more here than
in the larger groups, which is why the median is shown beside it in the table below.

```python
def summarise_{n}(frame, column="value"):
    # One row for each group, with the count that says how far to trust it.
    groups = frame.groupby("group")[column]
    table = groups.agg(["mean", "median", "count"])
    return table[table["count"] > {n}].sort_values("mean")
```

| group | mean | median | count |
|---|--:|--:|--:|
| north | {n}.25 | {n}.0 | 120 |
| south | {n}.75 | {n}.5 | 85 |
| east | {n}.10 | {n}.1 | 42 |

Read the last column first. A group with few rows can top the table by chance alone, and it will
usually fall back towards the rest when the next month of data comes in.
"""  # noqa: E501


def rich_answer(sections: int) -> str:
    """About 1 kB a section, each with a code block, a table and a formula."""
    return f"{FIRST_WORD}\n{''.join(_SECTION.format(n=n) for n in range(sections))}\n{LAST_WORD}"


def exchange(n: int) -> tuple[str, str]:
    answer = f"Answer {n}: use **groupby** here, then `mean()`.\n\n- it is fast\n- it reads well"
    return f"Question {n}: how do I average by group?", answer


def long_chat(folder: Path, turns: int) -> dsh.Session:
    """A real first turn, and the rest written as history, which takes seconds and not minutes."""
    client = dsh.connect()
    first = client.create_session(folder)
    first.ask(exchange(1)[0]).result()
    chat, log = first._conversation, ThreadLog(Fold(), lambda: None)
    assert chat.route
    source = {"kind": "model", "provider": chat.route.provider, "model": chat.route.model}
    for turn in range(2, turns + 1):
        question, answer = exchange(turn)
        log.start_turn(turn, f"request-{turn}", [("user", [{"type": "text", "text": question}])])
        log.answer(message("assistant", [{"type": "text", "text": answer}], source))
        log.end_turn({"kind": "completed"})
    carrier = chat.rail.draft(Anchor())
    loop.run(carrier.create(loop.run(chat.basis()), chat.route, "history", log.events))
    forked = loop.run(chat.hub.connection.call("session/fork", request={"sessionId": carrier.id}))
    return client.session(forked["sessionId"])
