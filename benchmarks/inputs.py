"""Long answers, long chats, and many of them."""

from __future__ import annotations

from pathlib import Path

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat.anchor import Anchor
from dsh_aside_jupyter.chat.side.aside import AsideChat
from dsh_aside_jupyter.chat.side.thread_log import ThreadLog, message
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.testing import ToolCall
from dsh_aside_jupyter.transcript.fold import Fold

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


def long_code(lines: int) -> str:
    body = "\n".join(
        f'    total += weigh(row["v{n}"], {n})  # step' if n % 20 else f"\ndef part_{n}(row):"
        for n in range(lines)
    )
    return f"```python\n{body}\n```\n\n{LAST_WORD}"


def long_table(rows: int) -> str:
    body = "".join(f"| {n} | a **few** words | `x{n}` |\n" for n in range(rows))
    return f"| row | note | name |\n|---|---|---|\n{body}\n{LAST_WORD}"


def large_search(folder: Path, kilobytes: int) -> ToolCall:
    """A search in which every line of a file of that size matches."""
    path = folder / "large.txt"
    path.write_text(f"{'x' * 99}\n" * kilobytes * 10)
    return ToolCall("grep", {"pattern": "x", "path": str(path)})


def fill_with_sessions(folder: Path, count: int) -> None:
    """Until the Host has `count` chats with titles from "Chat 0" up."""
    client = dsh.connect()
    made = sum(session.title.startswith("Chat ") for session in client.sessions())
    for n in range(made, count):
        client.create_session(folder).rename(f"Chat {n}")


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
    carrier = AsideChat.draft(chat, Anchor())
    loop.run(carrier.fork(loop.run(chat.fork_point()), chat.route, "history", log.events))
    forked = loop.run(chat.host.connection.call("session/fork", request={"sessionId": carrier.id}))
    return client.session(forked["sessionId"])
