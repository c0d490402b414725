import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_aside_jupyter.chat.anchor import Anchor
from dsh_aside_jupyter.notebook.outputs import Outputs
from dsh_aside_jupyter.probe.masking import Masker, find_secrets

SECRET = st.text(string.ascii_uppercase + string.digits, min_size=20, max_size=60)
AROUND = st.text(string.ascii_lowercase + " \n'\"=:/😀", max_size=200)
mask = Masker([]).mask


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


@pytest.mark.parametrize(
    "text",
    [
        "postgres://me:S3CR3T@host/db",
        "redis://:p@ss-S3CR3T@host",
        "password = 'S3CR3T'",
        'connect(user="me", passwd="S3CR3T")',
        "os.environ['OPENAI_API_KEY'] = 'S3CR3T'",
        "{'client_secret': 'S3CR3T'}",
        "token: str = 'S3CR3T'",
        "%env DB_PASSWORD=S3CR3T",
        "Server=db;Password=S3CR3T;",
        "https://host/data?id=1&token=S3CR3T",
        "Authorization: Bearer S3CR3T0123456789abcdef",
        "-----BEGIN RSA PRIVATE KEY-----\nS3CR3T\n-----END RSA PRIVATE KEY-----",
        "AKIAS3CR3T0123456789",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJS3CR3TIn0.c2ln",
    ],
)
def test_masked(text):
    assert "S3CR3T" not in mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "df.merge(other, key='customer_id')",
        "login(token=my_token)",
        "password = getpass()",
        "eos_token = '<|endoftext|>'",
        "risk-adjusted-return-on-capital-employed",
        "http://localhost:8888/lab",
        "max_tokens=4096",
    ],
)
def test_left_alone(text):
    assert mask(text) == text


def test_which_names_hold_secrets():
    namespace = {
        "apiKey": "one-one",
        "key": "column",
        "tokenizer": "bert-base",
        "db": {"password": "two-two"},
    }
    environment = {"MAPS_KEY": "three-3", "PWD": "/home/me", "AWS_SECRET_ACCESS_KEY": "four-four"}
    assert find_secrets([*namespace.items(), *environment.items()]) == {
        "one-one",
        "two-two",
        "three-3",
        "four-four",
    }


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
