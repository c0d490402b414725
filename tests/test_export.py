"""Saved and exported Markdown fetches nothing and runs nothing, in other people's parsers too."""

import re

import mistune
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dsh_aside_jupyter.transcript.markdown import as_markdown, inert
from dsh_aside_jupyter.transcript.messages import Message, plain

IMAGES = ["![a](http://x/a)", "![a][r]", "\n\n[r]: http://x/a\n\n", "<img src=http://x/a>"]
SCRIPTS = ["<script>", "<style>", "<svg/onload=x>", "[a](javascript:x)", "<javascript:x>"]
FRAGMENTS = [
    "<img\nsrc=x>",
    "<",
    "!",
    "[",
    "img ",
    "\\",
    "$",
    "|",
    "text",
    "<span",
    ">",
    r"\(",
    r"\)",
]
STRUCTURE = ["`", "``", "\n```\n", "\n~~~\n", "\n", "\n\n", "> ", "- ", "    "]
PIECES = st.sampled_from(IMAGES + SCRIPTS + FRAGMENTS + STRUCTURE)
ACTIVE = re.compile(r"<(img|script|style|svg)|href=\"javascript")


@given(st.lists(st.lists(PIECES).map("".join), max_size=3))
def test_nothing_active_is_left(answers):
    markdown = as_markdown(
        Message(str(n), "assistant", plain(text)) for n, text in enumerate(answers)
    )
    permissive = MarkdownIt("commonmark").enable("table")
    permissive.validateLink = lambda _: True
    assert not ACTIVE.search(permissive.render(markdown))
    assert not ACTIVE.search(mistune.html(markdown))


@pytest.mark.parametrize(
    "text", ["```html\n<img src=x>\n```", "a `List<int>` b", "$a<b$ and 1 < 2!", "<https://a.b>"]
)
def test_harmless_text_is_unchanged(text):
    assert inert(text) == text


def test_an_answer_that_broke_off_in_code_does_not_swallow_the_next():
    messages = [
        Message("1", "assistant", plain("```python\nx =")),
        Message("2", "user", plain("Go on")),
    ]
    assert as_markdown(messages) == "```python\nx =\n```\n\n> **You:** Go on"


@pytest.mark.parametrize(
    ("answer", "saved"),
    [
        (r"At $5, \( d = 1 \) and $x$", r"At <span>\$</span>5, $d = 1$ and $x$"),
        ("\\[\na\n\\] and $$b$$, \\$3", "$$\na\n$$ and $$b$$, <span>\\$</span>3"),
        ("Only $5.", "Only $5."),
        ("`$HOME` and\n```sh\necho $1 \\(a\\)\n```", "`$HOME` and\n```sh\necho $1 \\(a\\)\n```"),
    ],
)
def test_maths_is_saved_between_dollars_and_prices_are_not_maths(answer, saved):
    assert as_markdown([Message("1", "assistant", plain(answer))]) == saved
