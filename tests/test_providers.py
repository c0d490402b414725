"""The first run, local servers, and which key wins."""

import subprocess
import sys

import pytest

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.ipython import runtime
from dsh_aside_jupyter.models.demo import DEMO

from .support import unused_port


@pytest.fixture
def keyless(own_home, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    return dsh.connect()


def test_with_no_model_one_error_names_the_choices_and_the_demo_is_never_a_default(
    keyless, own_home, model, tmp_path
):
    session = dsh.current_session()
    for ask in (session.ask, session.btw, session.aside().ask):
        with pytest.raises(
            dsh.NoModelError, match=r"DEEPSEEK_API_KEY.*OpenAI-compatible.*offline demo"
        ):
            ask("Hello").result()
    assert not own_home.session_ids()

    loop.run(runtime.notebook_session().host.models.prepare(DEMO))
    session.set_model(DEMO.model)
    assert session.btw("Hello").result().text.startswith("**Scripted demo reply.**")
    with pytest.raises(dsh.InputError, match="cannot be the default"):
        session.set_model(DEMO.model, default=True)
    with pytest.raises(dsh.NoModelError):
        keyless.create_session(tmp_path).ask("Hello").result()
    assert not [request for request in model.requests if "side-conversation" in request]


def test_a_key_that_is_set_later_just_works(keyless, model, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", " set-later\n")
    assert dsh.current_session().ask("Hello").result(30).text == "Scripted reply."
    assert model.requests[-1].key == "set-later"


def test_a_local_server_serves_the_chat_and_all_its_side_conversations(own_home, model, tmp_path):
    client = dsh.connect()
    session = client.create_session(tmp_path)
    session.ask("hosted").result()
    side = session.side()
    side.ask("hosted too").result()
    model.reset()
    client.add_server(model.url.removeprefix("http://"), "roomy")
    client.add_server(f"{model.url}/v1/chat/completions", "tiny")
    assert [name.rpartition("/")[2] for name in client.models()][-2:] == ["roomy", "tiny"]

    session.set_model("roomy")
    for ask in (session.btw, side.ask, session.aside().ask, session.ask):
        ask("local").result()
    assert {(request.path, request.model) for request in model.requests} == {
        ("/v1/chat/completions", "roomy")
    }
    assert client.create_session(tmp_path).model == "deepseek-flash"
    for ask in (session.btw, session.aside().ask, session.asides()[0].ask, session.ask):
        ask("smaller", model="tiny").result()
        assert (model.requests[-1].model, "hosted" in model.requests[-1]) == ("tiny", True)

    client.add_server(model.url, "tiny", context_window=4096)
    small = client.create_session(tmp_path)
    small.set_model("tiny", default=True)
    small.ask("small").result()
    assert len(str(model.request("small").body)) < 8192
    assert model.request("small").body["max_tokens"] == 1024
    assert client.create_session(tmp_path).model == "tiny"

    for address, message in {
        f"127.0.0.1:{unused_port()}": "could not be reached",
        "ftp://x": "such as http://localhost",
        model.url: "lists no model 'nope'. The nearest are: (tiny, roomy|roomy, tiny)",
    }.items():
        with pytest.raises(dsh.InputError, match=message):
            client.add_server(address, "nope")


@pytest.mark.parametrize("asked", ["chat", "btw"])
def test_choices_and_a_question_made_at_once_apply_in_order(session, model, asked):
    session.ask("first").result()
    chat = session._conversation

    async def at_once():
        await chat.host.models.load(again=True)
        loop.spawn(chat.choose_model("deepseek-v4-pro"))
        loop.spawn(chat.choose_model(None, "low"))
        return (session.ask if asked == "chat" else session.btw)("Which model?")

    loop.run(at_once()).result()
    request = model.request("Which model?")
    assert (request.model, request.body["output_config"]["effort"]) == ("deepseek-v4-pro", "low")


def test_a_removed_server_leaves_its_chats_and_no_key(keyless, own_home, model, tmp_path):
    keyless.add_server(model.url, "roomy", key="the-servers-key")
    session = keyless.create_session(tmp_path)
    session.ask("local").result()
    assert own_home.files_holding("the-servers-key")

    keyless.remove_server(f"{model.url}/v1/")
    assert (keyless.models(), own_home.files_holding("the-servers-key")) == ([], [])
    assert session.messages[0].text == "local"
    for ask in (session.ask, session.btw):
        with pytest.raises(dsh.NoModelError):
            ask("again").result()
    with pytest.raises(dsh.InputError, match="No server has been added"):
        keyless.remove_server(model.url)

    keyless.add_server(model.url, "roomy")
    assert session.ask("once more").result().text == "Scripted reply."


def test_a_local_model_gets_images_if_it_sees_them_and_fits_a_moved_chat(
    own_home, kernel, model, tmp_path
):
    (tmp_path / "moved").mkdir()
    kernel.run("chat = dsh.current_session(); chat.rename('Blank')")
    chat = dsh.connect().session(kernel.value("chat.id"))._conversation
    moving = {"session": chat.id, "cwd": str(tmp_path / "moved")}
    loop.run(chat.host.connection.plugin("change-directory", **moving))

    kernel.run("from PIL import Image\nImage.new('L', (8, 8))")
    for name, sees in (("tiny", True), ("roomy", False)):
        kernel.run(f"dsh.connect().add_server({model.url!r}, {name!r}, sees_images={sees})")
    kernel.run("%btw --model roomy @In[4]")
    assert "this model cannot see images" in model.requests[-1].tail
    kernel.run("%dsh --model tiny @In[4]")
    assert "image_url" in model.requests[-1]


def test_a_differing_key_is_offered_and_never_stored_unasked(own_home, model, monkeypatch):
    def key_in_use():
        dsh.current_session().btw("which key?").result(30)
        return model.requests[-1].key

    first, providers = key_in_use(), runtime.notebook_session().host.providers
    monkeypatch.setenv("DEEPSEEK_API_KEY", "second-key")
    assert (key_in_use(), loop.run(providers.key_conflict())) == (first, ["restart", "store"])
    script = "import dsh_aside_jupyter as dsh; dsh.current_session().btw('x').result()"
    warned = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "another DeepSeek key" in warned

    loop.run(providers.use_kernel_key("restart"))
    assert (key_in_use(), loop.run(providers.key_conflict())) == ("second-key", [])
    assert not own_home.files_holding("second-key")

    dsh.connect().add_provider("deepseek", ' export DEEPSEEK_API_KEY="stored-key" ')
    assert (key_in_use(), loop.run(providers.key_conflict())) == ("stored-key", ["store"])
    with pytest.raises(dsh.InputError, match="not an API key"):
        dsh.connect().add_provider("deepseek", "two words")

    dsh.connect().remove_provider("deepseek")
    assert (key_in_use(), own_home.files_holding("stored-key")) == ("second-key", [])


def test_a_gateways_one_address_serves_both_formats(own_home, model, tmp_path):
    client = dsh.connect()
    client.add_provider("openrouter", "sk-or-gateway", f"{model.url}/v1")
    claude = next(name for name in client.models() if name.startswith("openrouter/anthropic/"))
    for name in (claude, "openrouter/openai/gpt-oss-120b"):
        client.create_session(tmp_path).ask("Hello", model=name).result()
    paths = [request.path.partition("?")[0] for request in model.requests]
    assert paths == ["/v1/messages", "/v1/chat/completions"]
