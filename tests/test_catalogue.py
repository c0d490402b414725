"""The providers of DSH's catalogue, and their keys. Each is given a loopback address."""

import json

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.host.embedded import EmbeddedHost
from dsh_aside_jupyter.models import providers
from dsh_aside_jupyter.models.directory import DEEPSEEK, FIRST_MODELS
from dsh_aside_jupyter.testing import Fail, Raw
from dsh_aside_jupyter.ui.shapes import provider_shape

from .support.model_servers import Server


def listed(client):
    """What the Providers view is given."""
    return {each.provider.id: provider_shape(each) for each in standings(client)}


def standings(client):
    return loop.run(client._host.providers.standings())


@pytest.fixture
def tidy(client):
    """The shared Host forgets the providers that the test adds."""
    yield
    for name, provider in listed(client).items():
        if provider["isRemovable"] and name != DEEPSEEK and not provider["isServer"]:
            client.remove_provider(name)


def test_the_first_models_that_we_name_are_in_dshs_catalogue(client):
    known, missing = listed(client), []
    assert FIRST_MODELS.keys() <= known.keys()
    for provider in known.keys() - {DEEPSEEK}:
        # With no address in the request, DSH answers from the catalogue that it ships.
        request = {"settingsNs": "llm-pi-ai", "request": {"provider": provider}}
        models = loop.run(client._host.connection.call("llm/discoverModels", **request))
        if (first := FIRST_MODELS.get(provider)) and first not in [each["id"] for each in models]:
            missing.append(f"{provider}/{first}")
    assert missing == []


def test_each_provider_without_a_key_says_what_it_needs(client, model, monkeypatch):
    for standing in standings(client)[1:]:
        provider = standing.provider
        if not standing.is_added:
            for variable in provider.key_variables + provider.cloud_credentials:
                monkeypatch.delenv(variable, raising=False)
            with pytest.raises(dsh.InputError, match=r"needs a key\. Give one, or set [A-Z_]+"):
                client.add_provider(provider.id, base_url=model.url)
    with pytest.raises(dsh.InputError, match="The nearest are: anthropic, "):
        client.add_provider("antropic", "a-key", model.url)


def test_a_key_in_the_environment_is_offered_and_never_used_unasked(
    own_home, model, monkeypatch, tmp_path
):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-the-environment")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    client = dsh.connect()
    with pytest.raises(dsh.NoModelError):
        client.create_session(tmp_path).ask("Hello").result()
    anthropic = listed(client)["anthropic"]
    assert (anthropic["offer"], anthropic["isAdded"]) == ("ANTHROPIC_API_KEY", False)
    assert "key-of-the-environment" not in str(listed(client))
    assert (client.models(), model.requests) == ([], [])
    assert not own_home.files_holding("key-of-the-environment")

    client.add_provider("anthropic")
    client.create_session(tmp_path).ask("Hello").result(30)
    request = model.request("Hello")
    assert (request.key, request.model) == ("key-of-the-environment", FIRST_MODELS["anthropic"])

    client.remove_provider("anthropic")
    assert (client.models(), own_home.files_holding("key-of-the-environment")) == ([], [])


def test_a_stored_key_is_replaced_and_removed(client, tidy, session, model, home):
    client.add_provider("Groq", "the-first-key", f"{model.url}/v1")
    assert client.create_session(home.path).model == "deepseek-flash"
    session.ask("one", model=f"groq/{FIRST_MODELS['groq']}").result(30)
    client.add_provider("groq", "the-second-key", f"{model.url}/v1")
    session.ask("two").result(30)
    assert [request.key for request in model.requests] == ["the-first-key", "the-second-key"]
    assert not home.files_holding("the-first-key")

    client.remove_provider("groq")
    assert not home.files_holding("the-second-key")
    with pytest.raises(dsh.InputError, match="no longer available"):
        session.ask("three").result(30)
    with pytest.raises(dsh.InputError, match="stored nothing for Groq"):
        client.remove_provider("groq")


@pytest.mark.parametrize(
    ("provider", "path", "name"), [("anthropic", "", "Anthropic"), ("groq", "/v1", "Groq")]
)
@pytest.mark.parametrize(
    ("status", "advice"), [(401, "Replace its key"), (403, "Check that its key may use")]
)
def test_a_refusal_names_its_provider_and_hides_the_key(
    client, tidy, session, model, home, provider, path, name, status, advice
):
    key = f"k{status}-0123456789-{provider}"
    client.add_provider(provider, key, model.url + path)
    session.set_model(f"{provider}/{FIRST_MODELS[provider]}")
    model.default = lambda _: [Fail(status, f"No access for {key}")]
    for ask in (session.ask, session.btw):
        with pytest.raises(dsh.ModelError) as refusal:
            ask("Hello").result(30)
        assert str(refusal.value).startswith(f"{name} ({status}): No access for [key]. {advice}")
    assert key not in json.dumps(home.log(session.id))


def test_gemini_added_as_a_server_gets_its_signatures_back(client, tidy, session, monkeypatch):
    name, seen = FIRST_MODELS["google"], []
    call = {"functionCall": {"name": "glob", "args": {"pattern": "*"}}, "thoughtSignature": "c2ln"}

    def generate(request):
        seen.append(request)
        is_first = request.body.get("tools") and "functionResponse" not in request
        content = {"role": "model", "parts": [call if is_first else {"text": "Nothing."}]}
        event = {"candidates": [{"content": content, "finishReason": "STOP"}]}
        return Raw(f"data: {json.dumps(event)}\n\n")

    with Server() as gateway, Server() as google:
        monkeypatch.setattr(providers, "_GEMINI_HOST", google.url.removeprefix("http://"))
        google.endpoints[f"/v1beta/models/{name}:streamGenerateContent"] = generate
        # The new key is for the address that came with it, and not for this earlier one.
        client.add_provider("google", "the-gateways-key", gateway.url)
        client.add_server(f"{google.url}/v1beta/openai/", f"models/{name}", key="googles-key")
        assert session.ask("Which files?", model=f"google/{name}").result(30).text == "Nothing."
    [second] = [request for request in seen if "functionResponse" in request]
    assert second.key == "googles-key"
    assert '"thoughtSignature": "c2ln"' in json.dumps(second.body)


@pytest.mark.parametrize(
    "spelling", ["https://api.deepseek.com", "https://api.deepseek.com/v1/", "api.deepseek.com"]
)
def test_the_usual_spelling_of_deepseeks_address_leaves_dsh_its_own(
    spelling, model, tmp_path, monkeypatch
):
    # No Host is started, since this one would call DeepSeek.
    assert EmbeddedHost(tmp_path)._environment()["DEEPSEEK_BASE_URL"] == model.url
    monkeypatch.setenv("DEEPSEEK_BASE_URL", spelling)
    assert "DEEPSEEK_BASE_URL" not in EmbeddedHost(tmp_path)._environment()
