"""From what is typed in a cell to the prose and flags that a magic gets."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.inputtransformer2 import TransformerManager

from dsh_aside_jupyter import InputError
from dsh_aside_jupyter.ipython.magics import prose
from dsh_aside_jupyter.ui.flags import FLAGS, Line, parse

ONE_LINE = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp"]) | st.sampled_from("?'\"({[$\\-#!%")
)


def transformed(cell):
    manager = TransformerManager()
    manager.token_transformers.append(prose.ProseLine)
    manager.cleanup_transforms.insert(0, prose._prose_cell)
    return manager.transform_cell(cell)


def magic_calls(cell):
    calls = (node for node in ast.walk(ast.parse(transformed(cell))) if isinstance(node, ast.Call))
    return [tuple(map(ast.literal_eval, call.args)) for call in calls if call.args]


@given(ONE_LINE, ONE_LINE)
def test_any_two_questions_reach_their_magics_as_typed(first, second):
    cell = f"%btw {first}\nx = 1\n%dsh {second}"
    assert magic_calls(cell) == [("btw", first.strip()), ("dsh", second.strip())]


@given(ONE_LINE.filter(lambda text: not text.strip().startswith("-")))
def test_any_prose_survives_the_flags_before_it(text):
    assert parse("btw", f"--wait --model m {text}") == Line(
        text.strip(), {"--wait": "", "--model": "m"}
    )


@given(
    st.sampled_from(list(FLAGS)),
    st.lists(st.sampled_from([*FLAGS["dsh"], "--", "=", '"', "a", " "])),
)
def test_any_line_parses_or_is_an_input_error(magic, words):
    line = " ".join(words)
    try:
        assert line.strip().endswith(parse(magic, line).prose)
    except InputError as error:
        assert str(error).startswith("--")  # noqa: PT017


@pytest.mark.parametrize(
    ("cell", "calls"),
    [
        ("%btw?", [("pinfo", "%btw")]),
        ("df?", [("pinfo", "df")]),
        ("%btw why?\ndf?", [("btw", "why?"), ("pinfo", "df")]),
        ("if True:\n    %btw why?", [("btw", "why?")]),
        ("%side", [("side", "")]),
        ("%btwx why", [("btwx", "why")]),
        ("%%btw why?\n>>> 1 + 1\n... 2", [("btw", "why?", ">>> 1 + 1\n... 2\n")]),
        ("\n%%dsh\n\\frac{a}{b}?", [("dsh", "", "\\frac{a}{b}?\n")]),
    ],
)
def test_transformation(cell, calls):
    assert magic_calls(cell) == calls


def test_a_line_inside_a_string_is_left_alone():
    cell = 'text = """\n%btw why?\n"""\n'
    assert transformed(cell) == cell


@pytest.mark.parametrize(
    ("magic", "line", "cell", "expected"),
    [
        ("btw", "--force is what?", None, Line("--force is what?")),
        ("btw", "what does --wait do", None, Line("what does --wait do")),
        ("btw", "-- --wait does what?", None, Line("--wait does what?")),
        ("btw", "--waiting times", None, Line("--waiting times")),
        ("side", "--tools x", None, Line("--tools x")),
        (
            "btw",
            "--model=a  --effort 'low' it's",
            None,
            Line("it's", {"--model": "a", "--effort": "low"}),
        ),
        ("dsh", '--resume "My chat"', None, Line("", {"--resume": "My chat"})),
        ("dsh", r"--export C:\out\a.md", None, Line("", {"--export": r"C:\out\a.md"})),
        (
            "btw",
            "--wait why",
            "\n  indented\n\nmore\n",
            Line("why\n  indented\n\nmore", {"--wait": ""}),
        ),
    ],
)
def test_flags(magic, line, cell, expected):
    assert parse(magic, line, cell) == expected


@pytest.mark.parametrize("line", ["--model", "--model --wait why", "--wait=1 why"])
def test_a_misused_flag_is_named(line):
    with pytest.raises(InputError, match=r"--(model needs|wait takes no value)"):
        parse("btw", line)


@pytest.mark.parametrize("flag", ["--contxt", "--nocontext", "--no_context", "-no-context"])
def test_a_misspelt_context_flag_sends_nothing(flag):
    with pytest.raises(InputError, match=r"Did you mean --(no-)?context"):
        parse("dsh", f"--wait {flag} why")
    assert parse("dsh", f"-- {flag} why") == Line(f"{flag} why")
