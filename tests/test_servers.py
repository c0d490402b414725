"""Adding a server of one's own, and what is learnt from each kind."""

import json
import ssl
import threading

import pytest
import trustme

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.models.servers import ASSUMED_WINDOW, provider_at
from dsh_aside_jupyter.models.typed import WebAddress
from dsh_aside_jupyter.testing import Fail, Raw, ScriptedModel

from .support.model_servers import (
    NAME,
    LlamaCpp,
    LmStudio,
    OlderLmStudio,
    Ollama,
    Server,
    Vllm,
    model_of,
    serving,
)

servers = pytest.fixture(serving)


def find_models(client, address, key=""):
    return loop.run(client._host.models.servers.list_models(address, key))


def require_key(server, key):
    def refusal(request):
        return None if request.key == key else Fail(401, f"Wrong key {request.key}")

    listing = server.endpoints["/v1/models"]
    server.endpoints["/v1/models"] = lambda request: refusal(request) or listing(request)
    server.check = refusal


@pytest.mark.parametrize("kind", [Ollama, LlamaCpp, Vllm, LmStudio, OlderLmStudio])
@pytest.mark.parametrize(("window", "vision"), [(4096, False), (40_000, True)])
def test_the_served_window_and_vision_are_learnt(servers, kind, window, vision):
    server = servers.add(kind(window, vision=vision))
    assert servers.facts(server) == (window, vision, True)
    assert servers.chat(server).ask("Hello").result(30).text == "Scripted reply."
    request = server.request("Hello")
    assert request.body["max_tokens"] == window // 4
    assert ("read" in request.tools, "read_image" in request.tools) == (True, vision)
    assert server.refused == []


@pytest.mark.parametrize("kind", [Ollama, LlamaCpp, LmStudio])
def test_a_model_that_is_known_to_have_no_tools_is_never_sent_any(servers, kind):
    server = servers.add(kind(tools=False))
    [note] = servers.chat(server).ask("Hello").result(30).notes
    assert "cannot use tools" in note
    assert (server.request("Hello").tools, server.refused) == ([], [])


@pytest.mark.parametrize(
    ("kind", "effort", "field", "sent"),
    [
        (Ollama, "low", "reasoning_effort", "low"),
        (Ollama, "off", "reasoning_effort", "none"),
        (LlamaCpp, "high", "chat_template_kwargs", {"enable_thinking": True}),
        (LlamaCpp, "off", "chat_template_kwargs", {"enable_thinking": False}),
        (LmStudio, "high", "reasoning_effort", "high"),
    ],
)
def test_an_effort_is_sent_as_the_server_takes_it(servers, kind, effort, field, sent):
    server = servers.add(kind(reasons=True))
    servers.chat(server).ask("Hello", effort=effort).result(30)
    assert server.request("Hello").body[field] == sent
    with pytest.raises(dsh.InputError, match="It has none"):
        servers.chat(servers.add(kind())).set_model("", effort=effort)


@pytest.mark.parametrize(
    ("entry", "facts"),
    [
        ({"max_model_len": 50_000}, (50_000, False, True)),
        ({"meta": {"n_ctx": 50_000, "n_ctx_train": 131_072}}, (50_000, False, True)),
        ({"max_context_length": 50_000, "capabilities": {"vision": True}}, (50_000, True, True)),
        ({"capabilities": {"function_calling": False}}, (ASSUMED_WINDOW, False, False)),
        ({"architecture": {"input_modalities": ["text", "image"]}}, (ASSUMED_WINDOW, True, True)),
        ({"supported_parameters": ["temperature"]}, (ASSUMED_WINDOW, False, False)),
        ({"context_length": "50000"}, (50_000, False, True)),
        (
            {"context_length": True, "capabilities": 7, "supported_parameters": [{"a": 1}]},
            (ASSUMED_WINDOW, False, True),
        ),
    ],
    ids=str,
)
def test_any_other_server_is_learnt_from_its_list(servers, entry, facts):
    server = servers.add(ScriptedModel(models=[{"id": NAME, **entry}]))
    assert servers.facts(server) == facts


def test_a_gateways_model_that_reasons_has_efforts(servers):
    entry = {"id": NAME, "supported_parameters": ["tools", "reasoning"]}
    server = servers.add(ScriptedModel(models=[entry]))
    servers.chat(server).ask("Hello", effort="medium").result(30)
    assert server.request("Hello").body["reasoning_effort"] == "medium"


@pytest.mark.parametrize(
    ("listing", "found"),
    [
        (Fail(404), []),
        (Raw("<html>Welcome</html>", "text/html"), []),
        ([NAME, "other"], [NAME, "other"]),
        ([{"id": NAME}], [NAME]),
    ],
    ids=str,
)
def test_a_model_is_typed_by_hand_whatever_the_list_is(client, servers, listing, found):
    server = Server()
    server.endpoints["/v1/models"] = lambda _: listing
    servers.add(server)
    assert find_models(client, server.url) == found
    assert servers.facts(server)[0] == ASSUMED_WINDOW
    assert servers.chat(server).ask("Hello").result(30).text == "Scripted reply."


def test_a_typo_gets_the_nearest_names_and_a_window_overrules_the_list(client, servers):
    models = [{"id": f"vendor-{n}/model-{n}b"} for n in range(2000)] + [{"id": "qwen3-32b"}]
    server = servers.start(ScriptedModel(models=models))
    with pytest.raises(dsh.InputError, match="The nearest are: qwen3-32b, ") as typo:
        client.add_server(server.url, "qwen3-23b")
    assert len(str(typo.value)) < 400
    client.add_server(server.url, "qwen3-23b", context_window=20_000)
    servers.chat(server, "qwen3-23b").ask("Hello").result(30)
    assert server.request("Hello").model == "qwen3-23b"


def test_an_api_version_goes_with_every_request(client, servers):
    server = servers.start(Server())
    server.check = lambda r: None if r.query == "api-version=2024-10-21" else Fail(404)
    address = f"{server.url}/v1/chat/completions?api-version=2024-10-21"
    client.add_server(address, NAME, key="azures-key")
    assert servers.chat(server).ask("Hello").result(30).text == "Scripted reply."
    assert (server.request("Hello").key, server.refused) == ("azures-key", [])


def test_a_second_model_uses_the_stored_key_and_a_key_can_be_replaced(client, servers, home):
    server = servers.start(ScriptedModel(models=[{"id": NAME}, {"id": "second"}]))
    require_key(server, "the-right-key")
    with pytest.raises(dsh.InputError, match=r"answered 401: Wrong key \[key\]\. Check its key"):
        client.add_server(server.url, NAME, key="a-wrong-key")
    client.add_server(server.url, NAME, key="the-right-key")
    assert find_models(client, server.url) == [NAME, "second"]
    client.add_server(server.url, "second")
    session = servers.chat(server, "second")
    assert session.ask("Hello").result(30).text == "Scripted reply."

    require_key(server, "the-next-key")
    loop.run(client._host.models.servers.replace_key(provider_at(server.url), "the-next-key"))
    assert session.ask("Again", model=model_of(server)).result(30).text == "Scripted reply."
    assert not home.files_holding("the-right-key")


@pytest.mark.parametrize(
    ("typed", "has_key", "url"),
    [
        ("api.example.com/v1", True, "https://api.example.com/v1"),
        ("gpu.example.com:8000/v1", True, "https://gpu.example.com:8000/v1"),
        ("gpu.example.com:8000/v1/", False, "http://gpu.example.com:8000/v1"),
        ("http://gpu.example.com/v1/models", True, "http://gpu.example.com/v1"),
        (" 'localhost:11434/v1' ", True, "http://localhost:11434/v1"),
    ],
)
def test_a_key_crosses_a_network_in_clear_only_if_http_was_typed(typed, has_key, url):
    assert WebAddress.parse(typed, has_key=has_key).url == url


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_it_is_named(
    client, servers, tmp_path, monkeypatch, variable
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = servers.start(Server(tls=context))
    with pytest.raises(dsh.InputError, match="certificate authority in SSL_CERT_FILE"):
        client.add_server(server.url, NAME)
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    client.add_server(server.url, NAME)
    assert servers.chat(server).ask("Hello").result(30).text == "Scripted reply."


def test_finding_the_models_of_a_server_that_hangs_ends_in_an_error(client, servers):
    server, released = servers.start(Server()), threading.Event()
    server.endpoints["/v1/models"] = lambda _: released.wait(60)
    with pytest.raises(dsh.InputError, match=r"did not answer in 5 s\. Check the address"):
        find_models(client, server.url)
    released.set()


@pytest.mark.parametrize("kind", [Ollama, LlamaCpp, Vllm, LmStudio])
def test_a_server_that_is_set_up_anew_is_learnt_again_and_the_users_choices_stay(servers, kind):
    server = servers.add(kind(40_000, vision=True), context_window=30_000, sees_images=False)
    session = servers.chat(server)
    for served, used in ((40_000, 30_000), (8192, 8192), (60_000, 30_000)):
        server.window = served
        session.ask("Hello").result(30)
        assert servers.facts(server) == (used, False, True)
    assert server.refused == []


def test_a_server_that_was_down_when_it_was_added_is_learnt_at_the_first_question(client, servers):
    def hang_up(_):
        raise ConnectionResetError

    server = Ollama(8192, tools=False)
    endpoints, server.endpoints = server.endpoints, dict.fromkeys(server.endpoints, hang_up)
    servers.add(server, context_window=100_000)
    server.endpoints = endpoints
    servers.chat(server).ask("Hello").result(30)
    assert (servers.facts(server), server.refused) == ((8192, False, False), [])


@pytest.mark.parametrize(
    ("kind", "stored", "learnt"), [(Ollama, 8192, 4096), (Vllm, 8192, 40_000), (Server, 9000, 9000)]
)
def test_a_server_stored_by_the_first_release_is_learnt(
    client, servers, home, kind, stored, learnt
):
    server = servers.start(kind(learnt))
    provider, call = provider_at(server.url), client._host.connection.call
    reference = f"{provider}-key".upper().replace("-", "_")
    settings = {
        "displayName": server.url.removeprefix("http://"),
        "api": "openai-completions",
        "baseURL": f"{server.url}/v1",
        "apiKeyEnv": reference,
        "compat": {"supportsDeveloperRole": False, "maxTokensField": "max_tokens"},
        "models": [
            {"id": name, "contextWindow": stored + 4096, "maxTokens": 2048, "input": ["text"]}
            for name in ("other", NAME)
        ],
    }
    loop.run(call("credentials/set", ref=reference, value="the-old-key"))
    operation = {"op": "set", "path": ["providers", provider], "value": settings}
    loop.run(call("settings/mutate", ns="llm-pi-ai", ops=[operation]))
    loop.run(client._host.models.load(again=True))

    assert servers.chat(server).ask("Hello").result(30).text == "Scripted reply."
    assert (servers.facts(server)[0], server.request("Hello").key) == (learnt, "the-old-key")
    assert servers.facts(server, "other")[0] == stored
    record = json.loads((home.path / f"jupyter/records/providers/{provider}.json").read_text())
    assert record["models"][NAME]["window"] == learnt
