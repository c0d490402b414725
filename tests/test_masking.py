import json
import string
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_aside_jupyter.chat.anchor import Anchor
from dsh_aside_jupyter.notebook.outputs import Outputs
from dsh_aside_jupyter.probe.describe import describe
from dsh_aside_jupyter.probe.masking import MASK, MaskedSecretError, Masker, find_secrets

from . import masking_examples as examples

SECRET = st.text(string.ascii_uppercase + string.digits, min_size=20, max_size=60)
AROUND = st.text(string.ascii_lowercase + " \n'\"=:/😀", max_size=200)
EXAMPLES = examples.DEVELOPMENT + examples.HELD_OUT
mask, restore = Masker([]).mask, Masker([]).restore


def described(value, *secrets):
    text = describe(lambda: value, Masker(secrets)).result().text
    assert "not described" not in text
    return text


@given(AROUND, SECRET, AROUND, st.integers(20, 400), st.sampled_from([1, 60]))
def test_no_part_of_a_secret_survives_masking_and_cutting(before, secret, after, limit, repeat):
    shown = Masker([secret]).clip(f"{before}{secret}{after}" * repeat, limit)
    assert len(shown) <= limit
    assert not any(secret[at : at + 4] in shown for at in range(len(secret) - 3))


@given(AROUND, st.sampled_from(["sk-", "ghp_", "hf_", "xoxb-", "glpat-"]), SECRET, AROUND)
def test_a_well_known_key_is_masked_wherever_it_stands(before, prefix, secret, after):
    assert secret not in mask(f"{before} {prefix}{secret} {after}")


@given(st.integers(19_950, 20_010), st.integers(19_950, 20_010))
def test_recording_a_long_output_never_keeps_half_a_word(before, after):
    outputs = Outputs()
    outputs.write(f"{'.' * before} SECRETWORD {'. ' * 30_000} SECRETWORD {'.' * after}")
    assert {word for word in outputs.text.split() if word.isalpha()} <= {"SECRETWORD"}


@pytest.mark.parametrize("example", EXAMPLES)
def test_exactly_the_secrets_are_masked_and_can_be_restored(example):
    text, shown = examples.plain(example), examples.expected(example)
    assert mask(text) == shown
    assert mask(shown) == shown
    assert restore(shown, text) == text


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(EXAMPLES), max_size=4), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_masking_keeps_the_lines_and_is_idempotent(chosen, line_break):
    text = line_break.join(map(examples.plain, chosen))
    shown = mask(text)
    assert shown.count(line_break) == text.count(line_break)
    assert mask(shown) == shown
    assert restore(shown, text) == text


@pytest.mark.parametrize("secret", ["masked", "first line\nsecond line"])
def test_a_known_secret_keeps_the_lines_and_is_masked_once(secret):
    masker = Masker([secret])
    shown = masker.mask(f"a {secret} b")
    assert shown == "a " + "\n".join([MASK] * len(secret.split("\n"))) + " b"
    assert masker.mask(shown) == shown


def test_a_secret_that_only_shows_once_another_is_masked_is_masked_at_once():
    text = "authorization: bearer fakewordtoken: str = 'F4K3T0'"
    assert mask(text) == "authorization: bearer [masked] str = '[masked]'"
    assert restore(mask(text), text) == text


def test_every_window_of_a_private_key_is_masked():
    body = [*examples.KEY_LINES[:2] * 2, examples.KEY_LINES[2]]
    lines = ["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"]
    for start, end in combinations(range(len(lines) + 1), 2):
        if lines[start:end] != body[-1:]:
            assert "Fake" not in mask("\n".join(lines[start:end]))


@pytest.mark.parametrize(
    "unit",
    ["a", "\\", "://a:", "-eyJaaaaaaaaa", "curl ", "%btw ", "password=(", "password=['", "a,pw\n"],
)
def test_hostile_text_is_masked_within_the_suites_timeout(unit):
    """A search that backtracks without bound would not finish."""
    text = unit * (5_000_000 if unit == "a" else 100_000 // len(unit))
    assert mask(text).count("\n") == text.count("\n")


def test_next_to_nothing_changes_in_installed_packages():
    packages = ["IPython", "jupyter_server", "jupyter_client", "httpx", "pydantic", "websockets"]
    folders = [Path(find_spec(name).origin).parent for name in packages]
    sources = [path.read_text("utf-8") for folder in folders for path in folder.rglob("*.py")]
    lines = [
        pair
        for source in sources
        for pair in zip(source.split("\n"), mask(source).split("\n"), strict=True)
    ]
    changed = [before for before, after in lines if before != after]
    assert len(lines) > 100_000
    assert len(changed) <= len(lines) // 10_000, changed


def test_which_named_values_are_secrets():
    secret = {
        "apiKey": "one-one",
        "MAPS_KEY": "three-3",
        "AWS_SECRET_ACCESS_KEY": "four-four",
        "WAREHOUSE_TOKEN": "from-the-environment",
        "token": "f4k3t0k3n",
    }
    ordinary = [
        ("key", "column"),
        ("tokenizer", "bert-base"),
        ("token", "values"),
        ("token", "covid19"),
        ("SORT_KEY", "revenue"),
        ("first_pass", "results"),
        ("colours", {"pass": "orange"}),
        ("PWD", "/home/me"),
        ("api_key", "YOUR_API_KEY"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/service1.json"),
    ]
    named = [*secret.items(), *ordinary, ("db", {"password": "two-two"})]
    assert find_secrets(named) == {*secret.values(), "two-two"}


def test_a_known_secret_is_masked_in_its_escaped_spellings():
    secret = 'fake"p@ss\\word'
    masker = Masker(find_secrets([("password", secret)]))
    for spelling in (repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")):
        assert masker.mask(spelling) == MASK


def users(library, rows):
    passwords = [f"fakeword{'s' * (row % 3)}" for row in range(rows)]
    return library.DataFrame(
        {"user": ["ann"] * rows, "password": passwords, "token": ["the"] * rows}
    )


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("rows", [2, 200])
def test_a_password_column_is_masked_when_described_or_printed(library, rows):
    frame = users(library, rows)
    for shown in (described(frame), mask(str(frame))):
        assert "fakeword" not in shown
        assert "ann" in shown
        assert "the" in shown
    for shown in (described(frame["password"]), mask(str(frame["password"]))):
        assert "fakeword" not in shown
        assert MASK in shown


def test_a_secret_in_a_frame_is_masked_by_its_row_its_index_or_its_numeric_column():
    frame = users(pd, 2)
    assert "fakeword" not in described(frame.iloc[0])
    assert "fakeword" not in described(frame.set_index("password"))
    assert "fakeword" not in described(frame.T)
    for library in (pd, pl):
        assert "4321" not in described(library.DataFrame({"password": [4321], "age": [7]}))


def test_polars_does_not_cut_a_known_secret_before_it_is_masked():
    secret = "fakeword" * 8
    assert "fakeword" not in described(pl.DataFrame({"note": [secret]}), secret)


SECTIONS = "[prod]\nport = 1\npassword = «fake-one»\n[dev]\nport = 1\npassword = «fake-two»\n"
CALL = "db = connect(\n    host='db.test',\n    password='«fakeword»',\n)\n"
URL = "url = 'postgres://me:«fakeword»@db.test/sales'\n"
KEY = "-----BEGIN PRIVATE KEY-----\n«{}»\n«{}»\n«{}»\n-----END PRIVATE KEY-----\n".format(
    *examples.KEY_LINES
)
TABLE = "user,password\nann,«fake-one»\nbob,«fake-two»\n"


@pytest.mark.parametrize(
    ("original", "rewritten"),
    [
        ("password = '«fakeword»'\nrun()", 'import os\n\npassword = "«fakeword»"  # Rotate.\ngo()'),
        ("password = '«fakeword»'\nrun()", "password = getpass()\nrun()"),
        ("password = '«fakeword»'", "def main():\n    password = '«fakeword»'"),
        (CALL, "db = connect(host='db.test', timeout=5, password='«fakeword»')\n"),
        (URL, URL.replace("sales", "orders")),
        (SECTIONS, SECTIONS.replace("port = 1", "port = 2", 1)),
        (SECTIONS, SECTIONS[SECTIONS.index("[dev]") :]),
        (SECTIONS, SECTIONS[SECTIONS.index("[dev]") :] + SECTIONS[: SECTIONS.index("[dev]")]),
        (KEY, f"A note.\n{KEY}"),
        (TABLE, "user,password\nbob,«fake-two»\n"),
        ("a = '[masked]'\npassword = '«fakeword»'", "password = '«fakeword»'\na = '[masked]'"),
        ("print('hidden')", "print('[masked]')"),
    ],
)
def test_a_mask_in_its_old_place_gets_its_secret_back(original, rewritten):
    restored = restore(examples.expected(rewritten), examples.plain(original))
    assert restored == examples.plain(rewritten)


@pytest.mark.parametrize(
    ("original", "proposed"),
    [
        ("password = '«fakeword»'", "print('[masked]')"),
        ("password = '«fakeword»'", "name = '[masked]'"),
        ("password = '«fakeword»'", "password = '[masked]x'"),
        ("password = '«fakeword»'", "password = '[masked]'\npassword = '[masked]'"),
        ("password = '«fakeword»'", 'print("""\npassword = \'[masked]\'\n""")'),
        ("password = '«fakeword»'", "!echo password = '[masked]'"),
        ('password = "«fake\'word»"', "password = '[masked]'"),
        (CALL, CALL.replace("connect", "dict")),
        (CALL, CALL.replace("db.test", "other.test")),
        (URL, URL.replace("db.test", "other.test")),
        ("curl -u me:«fakeword» \\\n  db.test", "curl -u me:[masked] \\\n  other.test"),
        ("PGPASSWORD=«fakeword» psql", "PGPASSWORD=[masked] env"),
        (SECTIONS, "[staging]\nport = 1\npassword = [masked]\n"),
        (KEY, "-----BEGIN PRIVATE KEY-----\n[masked]\n[masked]\n-----END PRIVATE KEY-----\n"),
        (TABLE, TABLE.replace("password", "note")),
        # The model may have seen these lines alone, where they look like part of a private key.
        (KEY.replace("PRIVATE KEY", "CERTIFICATE"), KEY.replace("PRIVATE KEY", "CERTIFICATE")),
    ],
)
def test_a_mask_anywhere_else_is_refused(original, proposed):
    with pytest.raises(MaskedSecretError, match="edit around it") as caught:
        restore(examples.expected(proposed), examples.plain(original))
    assert not any(secret in str(caught.value) for secret in examples.secrets_in(original))


def test_a_selection_through_a_secret_keeps_none_of_it():
    anchor = Anchor(
        cell_id="a", prefix="password = 'hun", exact="ter2-hun", suffix="ter2'", start=15
    )
    assert "hun" not in str(anchor.masked(mask).to_wire())


def test_an_anchor_does_not_store_the_end_of_a_key_as_its_context():
    anchor = Anchor(
        cell_id="a", prefix="9f8e7d6c5b4a39281706f5e4d3c2')\n", exact="run", suffix="()"
    )
    assert (anchor.masked(mask).prefix, anchor.masked(mask).suffix) == ("", "()")
