"""Each wire protocol in DSH's catalogue, on a stand-in that refuses what its provider refuses."""

import contextlib
import json
import os
import re
from dataclasses import dataclass

import httpx
import pytest
from PIL import Image

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat.prompts.instructions import NO_TOOLS_NOW
from dsh_aside_jupyter.testing import Fail, Reasoning, ToolCall

from .support import providers, until
from .support.hosts import Home


@dataclass(frozen=True)
class Route:
    stand_in: type
    model: str
    #: An effort that the model has besides `high`.
    other_effort: str = "low"


ROUTES = {
    "anthropic-budget": Route(providers.Anthropic, "claude-haiku-4-5"),
    "anthropic-adaptive": Route(providers.Anthropic, "claude-sonnet-5-5"),
    "openai": Route(providers.OpenAI, "gpt-5.2"),
    "azure": Route(providers.Azure, "gpt-5.2"),
    "openrouter": Route(providers.OpenRouter, "google/gemini-3-flash-preview"),
    "groq": Route(providers.Groq, "qwen/qwen3.8-27b"),
    "google": Route(providers.Gemini, "gemini-3-flash-preview"),
    "vertex": Route(providers.Vertex, "gemini-3-flash-preview"),
    "bedrock-bearer": Route(providers.Bedrock, "us.anthropic.claude-haiku-4-5-20251001-v1:0"),
    "bedrock-sigv4": Route(providers.SignedBedrock, "us.anthropic.claude-sonnet-5-5"),
    "mistral": Route(providers.Mistral, "mistral-small-2603", "off"),
    "radius": Route(providers.Radius, "claude-haiku-4-5"),
}
AMBIENT_KEYS = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_OAUTH_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_CLOUD_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "RADIUS_API_KEY",
]
NOTES = {"apples.txt": "Seven apples.", "pears.txt": "Nine pears. 梨 🍐"}
READ_APPLES, READ_PEARS = (ToolCall("read", {"file_path": name}) for name in NOTES)
READ_PLOT = ToolCall("read_image", {"file_path": "plot.png"})
SUMMARY = "The fruit was counted."
# The Base64 of the eight bytes with which every PNG begins.
PNG = "iVBORw0KGg"


# These repeat a provider, with a model that reasons unasked and binds its reasoning to the prefix.
SONNET = ["anthropic-adaptive", "bedrock-sigv4"]


def for_routes(names=ROUTES, *, but=()):
    names = [name for name in names if name not in but]
    return pytest.mark.parametrize("route", [ROUTES[name] for name in names], ids=names)


@pytest.fixture(scope="module", autouse=True)
def wire_home(scripted_model, tmp_path_factory):
    """One Host for these tests, which change its providers, and one that can reach no cloud."""
    path = tmp_path_factory.mktemp("dsh") / "home"
    prefixes = tuple({name.partition("_")[0] + "_" for name in AMBIENT_KEYS})
    with pytest.MonkeyPatch.context() as patch, contextlib.closing(Home(path, scripted_model)):
        for name in [name for name in os.environ if name.startswith(prefixes)]:
            patch.delenv(name)
        # If a key went missing, the clouds' SDKs would look for the developer's or the machine's.
        for name in (
            "AWS_CONFIG_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
            "GOOGLE_APPLICATION_CREDENTIALS",
        ):
            patch.setenv(name, str(path / "absent"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("METADATA_SERVER_DETECTION", "none")
        patch.setenv("DSH_HOME", str(path))
        yield


@pytest.fixture
def folder(tmp_path):
    for name, text in NOTES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "plot.png")
    return tmp_path


@pytest.fixture(scope="module")
def stand_ins():
    with contextlib.ExitStack() as stack:
        yield {route: stack.enter_context(route.stand_in(route.model)) for route in ROUTES.values()}


@pytest.fixture(scope="module")
def added():
    """How each Host has each provider set up. Adding one takes longer than most of these tests."""
    return {}


@pytest.fixture
def add(client, stand_ins, added):
    def add(route, key=None):
        provider = stand_ins[route]
        provider.reset()
        place = (os.environ["DSH_HOME"], provider.name)
        options = provider.options(key or provider.key)
        if added.get(place) != options:
            client.add_provider(provider.name, **options)
            added[place] = options
        return provider

    return add


@pytest.fixture
def provider(add, route):
    return add(route)


@pytest.fixture
def chat(client, provider, folder):
    chat = client.create_session(folder)
    choose(chat, provider, "high")
    return chat


def choose(chat, provider, effort=None):
    chat.set_model(f"{provider.name}/{provider.model}", effort=effort)


def converse(ask, provider, question, *calls, answer="An answer."):
    """A turn in which the model reasons, makes the `calls` and answers. Gives its last request."""
    if calls:
        provider.reply(Reasoning("The files will say."), "Let me look.", *calls)
    provider.reply(Reasoning("Now I know."), answer)
    assert ask(question).result(30).text.endswith(answer)
    assert provider.refusals == []
    return provider.requests[-1]


def compact(chat, provider):
    provider.reply(SUMMARY)
    try:
        assert "Compacted" in chat.command("/compact")
    finally:
        # DSH's own error leaves out what the provider said.
        assert provider.refusals == []


def begins_with(provider, request, earlier):
    prefix = provider.prompt(earlier.body)
    return provider.prompt(request.body)[: len(prefix)] == prefix


def settings_of(request):
    """The request without the conversation, so that only such things as the effort remain."""
    conversation = ("messages", "input", "contents", "context")
    settings = {name: value for name, value in request.body.items() if name not in conversation}
    # Anthropic's newer models take a change of effort in a message of its own, at the end.
    return settings, request.body.get("messages", [{}])[-1].get("output_config")


@for_routes()
def test_the_main_job(chat, provider, route):
    long_answer = "Sixteen in all. " * 200
    read = converse(chat.ask, provider, "How many?", READ_APPLES, READ_PEARS, answer=long_answer)
    assert all(text in read for text in NOTES.values())
    parts = [part for message in chat.messages for part in message.parts]
    thoughts = [part.text for part in parts if getattr(part, "kind", "") == "reasoning"]
    assert thoughts == ["The files will say.", "Now I know."]
    assert chat.usage.output

    seen = converse(chat.ask, provider, "Look.", READ_PLOT)
    assert PNG in seen
    assert begins_with(provider, seen, read)

    choose(chat, provider, route.other_effort)
    parent = converse(chat.ask, provider, "And briefly?")
    assert settings_of(parent) != settings_of(seen)

    assert begins_with(provider, converse(chat.btw, provider, "What is a pear?"), parent)
    with chat.side() as side:
        for conversation in (side, chat.aside("Sixteen")):
            first = converse(conversation.ask, provider, "Is that right?", READ_PEARS)
            assert first.raw.count(b"Nine pears.") == 2
            assert begins_with(provider, first, parent)
            assert begins_with(provider, converse(conversation.ask, provider, "Sure?"), first)

    compact(chat, provider)
    for ask in (chat.ask, chat.btw):
        assert SUMMARY in converse(ask, provider, "What now?")
    assert until(lambda: provider.title_requests)[0].refusal is None
    until(lambda: chat.title == "Scripted chat")


@for_routes()
def test_a_btw_whose_model_calls_a_tool_is_asked_again_and_answers(chat, provider):
    parent = converse(chat.ask, provider, "How many?", READ_APPLES)
    again = converse(chat.btw, provider, "And pears?", READ_PEARS)
    assert begins_with(provider, provider.requests[-2], parent)
    assert NO_TOOLS_NOW in again
    assert "Seven apples." in again
    assert "Nine pears." not in again


@for_routes([*SONNET, "google"])
def test_a_chat_with_no_effort_chosen_goes_on_after_it_is_compacted(client, provider, folder):
    chat = client.create_session(folder)
    choose(chat, provider)
    converse(chat.ask, provider, "How many?", READ_APPLES, answer="Seven. " * 500)
    converse(chat.ask, provider, "And pears?", READ_PEARS)
    compact(chat, provider)
    converse(chat.ask, provider, "What now?")


def test_one_chat_takes_its_tool_history_through_every_provider(client, add, folder):
    chat = client.create_session(folder)
    stops = [add(route) for name, route in ROUTES.items() if name not in SONNET]
    # In the second round each is shown the calls of all the others, and its own from before.
    for count, provider in enumerate(stops * 2, 1):
        choose(chat, provider, "high")
        calls = [READ_APPLES, READ_PLOT if count == 1 else READ_PEARS]
        request = converse(chat.ask, provider, f"Question {count}", *calls)
        assert request.raw.count(b"Seven apples.") == count
        assert PNG in request


@for_routes(but=SONNET)
def test_a_limit_per_minute_is_waited_out(chat, provider):
    questions = {"Asked in the chat": chat.ask, "Asked on the side": chat.btw}
    # A btw may have the chat's question in its prefix, so its own script must match first.
    for question in reversed(questions):
        provider.reply(Fail(429), when=question)
        provider.reply(f"{question}, and answered.", when=question)
    replies = {question: ask(question) for question, ask in questions.items()}
    for question, reply in replies.items():
        assert reply.result(30).text == f"{question}, and answered."
    assert (len(provider.requests), provider.refusals) == (4, [])
    for is_side in (False, True):
        refused, retried = (r for r in provider.requests if ("Asked on the side" in r) == is_side)
        assert retried.received - refused.received >= provider.retry_after


@for_routes(but=[*SONNET, "azure", "groq", "vertex"])
def test_half_of_a_surrogate_pair_never_reaches_the_provider(chat, provider):
    # A model that is cut off inside an emoji writes one, and it would spoil every later request.
    provider.reply("Here is \ud83c", ToolCall("grep", {"pattern": "\ud83c"}))
    chat.ask("Find the pear.").result(30)
    converse(chat.btw, provider, "Did it work?")


def without_results(body):
    holder = body.get("context", body)
    [name] = holder.keys() & {"messages", "input", "contents"}
    holder[name] = [message for message in holder[name] if "Seven" not in json.dumps(message)]
    return body


@for_routes(but=SONNET)
def test_the_stand_in_refuses_a_good_request_once_it_is_spoiled(chat, provider):
    good = converse(chat.ask, provider, "How many?", READ_APPLES, READ_PLOT)
    text = good.raw.decode()
    headers = {k: v for k, v in good.headers.items() if k != "content-length"}

    def send(body, target=good.target, headers=headers):
        url = httpx.URL(provider.url).join(target)
        return http.post(url, content=body, headers=headers).status_code

    spoiled = {
        "not permitted": json.dumps({**good.body, "unheard_of": True}),
        "surrogate": text.replace("How many?", "\\ud83c"),
        "should match": text.replace('"read"', '"read a file"'),
        "not of the type": text.replace(PNG, "AAAAAAAAAA"),
        "(?i)tool|function|user's": json.dumps(without_results(json.loads(text))),
    }
    if not isinstance(provider, providers.Groq | providers.Mistral):
        forged = re.sub(r'"[A-Za-z0-9+/]{43}=', '"' + "A" * 43 + "=", text)
        spoiled["signature|encrypted"] = forged
    with httpx.Client(trust_env=False) as http:
        assert send(text) == 200
        for reason, body in spoiled.items():
            assert send(body) in (400, 422), reason
            assert re.search(reason, provider.refusals[-1])
        assert send(text, target="/elsewhere") == 404
        wrong = headers | provider.credentials("another")
        assert send(text, headers=wrong) == provider.wrong_key_status
    assert len(provider.refusals) == len(spoiled) + 2


@for_routes(but=["anthropic-adaptive"])
def test_a_wrong_key_is_reported_in_the_providers_words_and_without_the_key(
    client, add, route, folder
):
    # It has the form of no provider's key, so that no pattern can be what hides it.
    key = "wrongly-typed-0a1b2c3d"
    provider = add(route, key)
    words = provider.wrong_key.rstrip(".")
    chat = client.create_session(folder)
    choose(chat, provider)
    for echoes in (False, True):
        provider.echoes_key = echoes
        for ask in (chat.ask, chat.btw):
            with pytest.raises(dsh.ModelError) as raised:
                ask("Hello").result(30)
            message = str(raised.value)
            assert words in message
            assert provider.name.rpartition("-")[2] in message.replace(words, "").lower()
            assert key not in message
    assert key not in chat.export()
    assert len(provider.requests) == 4


@pytest.fixture(scope="class")
def ambient_home(scripted_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("dsh") / "home"
    with pytest.MonkeyPatch.context() as patch, contextlib.closing(Home(path, scripted_model)):
        for name in AMBIENT_KEYS:
            patch.setenv(name, f"ambient-{name}")
        # A request that lost its stored settings must still reach the stand-in, to be seen.
        patch.setenv("AWS_BEDROCK_FORCE_HTTP1", "1")
        patch.setenv("DSH_HOME", str(path))
        yield


@pytest.mark.usefixtures("ambient_home")
class TestWithKeysInTheEnvironment:
    @for_routes(but=["anthropic-adaptive"])
    def test_only_the_key_that_was_given_is_sent(self, chat, provider):
        others = [os.environ[name] for name in [*AMBIENT_KEYS, "DEEPSEEK_API_KEY"]]
        try:
            for ask in (chat.ask, chat.btw):
                converse(ask, provider, "Hello")
        finally:
            # If another key was sent and refused, this says which, and the error does not.
            requests = provider.requests + provider.title_requests
            assert {key for key in others for request in requests if key in request} == set()
