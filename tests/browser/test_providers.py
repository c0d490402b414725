"""The Providers view, and the pickers under the composer."""

import contextlib
import socket

import pytest

from dsh_aside_jupyter.testing import ScriptedModel

from .lab import button, chat, composer, expect, log, send
from .test_reading import serious_findings


@pytest.fixture
def first_run(open_lab, own_home, model):
    """A sidebar on a new Host that has no key. The kernel has one for Anthropic."""
    variables = {
        "DSH_HOME": str(own_home.path),
        "DEEPSEEK_API_KEY": "",
        "ANTHROPIC_API_KEY": "sk-ant-from-the-kernel",
        "ANTHROPIC_BASE_URL": model.url,
    }
    lab = open_lab(f"import os\nos.environ.update({variables})")
    lab.run(0)
    lab.set_source(0, "")
    expect(lab.open_sidebar().get_by_role("option", name="Anthropic")).to_be_attached()
    return lab


def providers(within):
    return within.get_by_role("region", name="Providers")


def picker(within, name):
    return within.get_by_label(name, exact=True)


def test_a_provider_is_found_added_given_a_new_key_and_removed(first_run, model, pytestconfig):
    lab, view = first_run, first_run.sidebar
    assert serious_findings(lab, pytestconfig.rootpath) == []
    view.get_by_label("Search providers").fill("no such thing")
    expect(view).to_contain_text("No provider matches")
    view.get_by_label("Search providers").fill(" ROUTER")
    view.get_by_label("OpenRouter API key").fill("sk-or-first")
    view.get_by_label("Your own endpoint").fill(f"{model.url}/v1")
    button(view, "Save key").dblclick()
    expect(view).to_contain_text("The models of OpenRouter are in the model list.")
    assert picker(view, "Model").locator("option").count() > 100
    composer(view).press_sequentially("/model GPT-OSS-120")
    view.get_by_role("listbox", name="Completions").get_by_role("option").first.click()
    composer(view).press("Enter")
    expect(picker(view, "Model")).to_have_value("openrouter/openai/gpt-oss-120b")
    chat(view, model, "Hello", "Hello.")
    assert [request.key for request in model.requests] == ["sk-or-first"]

    button(view, "Providers").click()
    view.get_by_label("Search providers").fill("google")
    button(view, "Replace key of OpenRouter").click()
    expect(view.get_by_label("OpenRouter API key")).to_be_focused()
    lab.page.keyboard.type("sk-or-second\n")
    expect(providers(view)).to_have_count(0)
    chat(view, model, "Which key?", "The second.")
    asked = model.requests[-1]
    assert (asked.key, asked.model) == ("sk-or-second", "openai/gpt-oss-120b")

    button(view, "Providers").click()
    button(view, "Add Anthropic with this kernel's ANTHROPIC_API_KEY").click()
    expect(providers(view)).to_have_count(0)
    expect(picker(view, "Model")).to_have_value("openrouter/openai/gpt-oss-120b")
    button(view, "Providers").click()
    # Slowly enough for the next row to have moved under the pointer.
    button(view, "Remove Anthropic").click()
    expect(button(view, "Remove Anthropic")).to_have_count(0)
    lab.page.mouse.down(click_count=2), lab.page.mouse.up(click_count=2)
    button(view, "Providers").click()
    chat(view, model, "Still there?", "Yes.")
    assert model.requests[-1].key == "sk-or-second"

    button(view, "Providers").click()
    button(view, "Remove OpenRouter").click()
    expect(view).to_contain_text("Removed OpenRouter")
    expect(picker(view, "Model").locator("optgroup")).to_have_count(0)
    send(view, "Anyone left?")
    expect(log(view)).to_contain_text("Not sent.")
    button(view, "Add Anthropic with this kernel's ANTHROPIC_API_KEY").click()
    assert model.request("Anyone left?").key == "sk-ant-from-the-kernel"
    assert "sk-or-" not in str(lab.save())


def test_a_key_in_the_environment_is_used_only_once_it_is_accepted(first_run, model):
    lab, view = first_run, first_run.sidebar
    send(view, "Hello")
    expect(log(view)).to_contain_text("Not sent.")
    assert not model.requests
    assert "sk-ant-from-the-kernel" not in view.inner_html()
    button(view, "Add Anthropic with this kernel's ANTHROPIC_API_KEY").click()
    lab.reload()
    expect(log(view)).to_contain_text("Scripted reply.")
    assert [request.key for request in model.requests] == ["sk-ant-from-the-kernel"]


def test_servers_that_hang_list_hundreds_or_list_nothing(first_run, model):
    view = first_run.sidebar
    address, name = (
        view.get_by_label("OpenAI-compatible server"),
        view.get_by_label("Server's model"),
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address.fill(f"127.0.0.1:{silent.getsockname()[1]}")
        button(view, "Find models").dblclick()
        expect(view.get_by_text("Asking the server for its models")).to_be_in_viewport()
        expect(view.get_by_role("alert")).to_contain_text("did not answer in 5 s")
        expect(view.get_by_role("alert")).to_be_in_viewport()

    listed = [{"id": f"org/model-{n}", "context_length": 32_000} for n in range(300)]
    with contextlib.closing(ScriptedModel(models=listed)) as server:
        address.fill(server.url)
        view.get_by_label("Its key").fill("server-key")
        button(view, "Find models").click()
        expect(view.get_by_text("and 288 more")).to_be_in_viewport()
        name.fill("L-29")
        button(view, "org/model-297").click()
        button(view, "Use this model").dblclick()
        expect(view).to_contain_text("Added org/model-297, with a window of 32,000 tokens.")

        button(view, "Providers").click()
        view.get_by_role("button", name="Replace key of").click()
        expect(view.get_by_label("API key")).to_be_focused()
        button(view, "Save key").click()
        chat(view, server, "Is the key still there?", "Yes.")
        assert (server.requests[-1].model, server.requests[-1].key) == (
            "org/model-297",
            "server-key",
        )

        server.models = []
        address.fill(server.url)
        button(view, "Find models").click()
        expect(view.get_by_text("The server lists no models")).to_be_in_viewport()
        name.fill("typed-by-hand")
        view.get_by_label("Context window").fill("20000")
        button(view, "Use this model").click()
        expect(view).to_contain_text("Added typed-by-hand, with a window of 20,000 tokens.")
        chat(view, server, "And you?", "Here.")
        assert server.requests[-1].model == "typed-by-hand"
    assert not model.requests


def test_the_tools_picker_holds_until_the_chat_begins(open_lab, model):
    lab = open_lab("")
    view = lab.open_sidebar()
    picker(view, "Tools").select_option(label="All of DSH's tools")
    lab.reload()
    expect(picker(view, "Tools")).to_have_value("standard")
    chat(view, model, "With everything", "Yes.")
    assert "present" in model.requests[-1].tools
    expect(picker(view, "Tools")).to_have_count(0)

    button(view, "Chats").click()
    button(view.get_by_role("region", name="Chats"), "New chat").click()
    expect(picker(view, "Tools")).to_have_value("notebook")
    chat(view, model, "With less", "Yes.")
    assert "read" in model.requests[-1].tools
    assert "present" not in model.requests[-1].tools
