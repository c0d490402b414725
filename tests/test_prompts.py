"""What a request holds beside the conversation: our preset's prompt, its tools and its notes."""

import builtins
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.chat import main
from dsh_aside_jupyter.chat.prompts.system import system_prompts
from dsh_aside_jupyter.host.protocol import SMALL_WINDOW
from dsh_aside_jupyter.testing import ToolCall

from .support.model_servers import NAME, Ollama, Server, Vllm, model_of, serving

servers = pytest.fixture(serving)

#: What the limit of 12,000 must leave for tools that are still to come.
SPARE = 2000


def fixed_size(request):
    """The characters of the system prompt and the tools, as compact JSON."""
    system = request.body.get("system") or request.messages[0]
    fixed = [system, request.body.get("tools", [])]
    return len(json.dumps(fixed, separators=(",", ":"), ensure_ascii=False))


def schemas(request):
    return {tool["name"]: tool["input_schema"] for tool in request.body["tools"]}


def assert_only_leaves_out(ours, theirs, path):
    assert ours["type"] == theirs["type"], path
    assert set(ours.get("enum", theirs.get("enum", []))) <= set(theirs.get("enum", [])), path
    assert ("enum" in ours) == ("enum" in theirs), path
    assert set(theirs.get("required", [])) <= set(ours.get("required", [])), path
    for name, each in ours.get("properties", {}).items():
        assert_only_leaves_out(each, theirs["properties"][name], f"{path}.{name}")
    if "items" in ours:
        assert_only_leaves_out(ours["items"], theirs["items"], f"{path}[]")


@pytest.fixture
def guidance(tmp_path):
    (tmp_path / "AGENTS.md").write_text("THE-HOUSE-RULES")
    skill = tmp_path / ".dsh/skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: THE-SKILLS-PURPOSE\n---\nTHE-SKILLS-STEPS\n")


def test_the_prompt_and_tools_of_a_notebook_keep_to_their_sizes(kernel, servers, model):
    stand_ins = {
        "large": servers.add(Vllm(SMALL_WINDOW, vision=True)),
        "small": servers.add(Vllm(SMALL_WINDOW - 1, vision=True)),
        "no tools": servers.add(Ollama(200_000, tools=False)),
        "no room": servers.add(Server(2048)),
    }
    kernel.run("%dsh How large?")
    requests = {"DeepSeek": model.request("How large?")}
    for name, server in stand_ins.items():
        kernel.run(f"%dsh --new --model {model_of(server)} How large?")
        requests[name] = server.request("How large?")
    sizes = {name: fixed_size(request) for name, request in requests.items()}
    print(sizes)

    # It is declared only where the chat talks to DeepSeek itself, which no test does.
    [search] = [t for t in system_prompts([])["full"]["tools"] if t["name"] == "web_search"]
    assert "web_search" not in requests["DeepSeek"].tools + requests["large"].tools
    assert max(sizes.values()) + len(json.dumps(search)) < 12_000 - SPARE, sizes
    assert sizes["small"] <= 4000, sizes
    for name in ("DeepSeek", "large", "small"):
        assert {"read", "edit", "read_image", "notebook_read_cell"} <= {*requests[name].tools}
    for name in ("no tools", "no room"):
        assert "tools" not in requests[name].body
        assert "You cannot run code" in requests[name].text


def test_our_declarations_only_leave_things_out_of_dshs(client, model, tmp_path):
    client.create_session(tmp_path, agent_preset="standard").ask("Hello").result(30)
    theirs, prompts = schemas(model.request("Hello")), system_prompts([])
    ours = prompts["full"]["tools"] + prompts["small"]["tools"]
    # DSH has one shell on each system, and a search is declared only to DeepSeek itself.
    assert len({tool["name"] for tool in ours} - theirs.keys() - {"web_search"}) == 1
    for tool in ours:
        if tool["name"] in theirs:
            assert_only_leaves_out(tool["parameters"], theirs[tool["name"]], tool["name"])


@pytest.mark.parametrize("guided", [False, True], ids=["bare", "with AGENTS.md and a skill"])
@pytest.mark.parametrize("setup", ["notebook", "standard", "small", "no tools"])
def test_the_users_words_come_last(request, start_kernel, servers, model, setup, guided):
    if guided:
        request.getfixturevalue("guidance")
    kernel = start_kernel()
    if setup == "standard":
        kernel.run("%config DshAside.agent_preset = 'standard'")
    kernel.run("chat = dsh.current_session(); revenue = [1, 2]")
    if setup in ("small", "no tools"):
        model = servers.add(Ollama(8192, tools=setup == "small"))
        kernel.run(f"chat.set_model({model_of(model)!r})")
    for n, line in enumerate(
        [
            *("%btw {}", "%side {}", "chat.aside().ask('{}').result(30)", "%dsh {}"),
            *("%btw {}", "%side {}", "chat.aside('reply').ask('{}').result(30)", "%dsh {}"),
        ]
    ):
        question = f"What is median {n}?"
        kernel.run(f"value_{n} = {n}")
        kernel.run(line.format(question))
        assert model.requests[-1].tail.endswith(question), line
    assert "revenue" in model.requests[-1]
    assert ("THE-HOUSE-RULES" in model.requests[-1]) == guided


def test_a_plain_question_comes_with_no_note(session, model):
    session.ask("What is a median?").result(30)
    session.ask("And a mode?", model="deepseek-v4-pro").result(30)
    assert [request.tail for request in model.requests] == ["What is a median?", "And a mode?"]


def test_a_skill_is_listed_and_loaded_and_left_out_where_it_cannot_be(
    guidance, session, model, servers
):
    model.reply(ToolCall("skill", {"name": "tidy"}))
    session.ask("Tidy up").result(30)
    assert "THE-SKILLS-PURPOSE" in model.requests[0]
    assert "THE-SKILLS-STEPS" in model.requests[1].tail
    small = servers.add(Server(8192))
    servers.chat(small).ask("Tidy up").result(30)
    assert "THE-SKILLS-PURPOSE" not in small.requests[0]


def test_todos_and_questions_work(session, model, monkeypatch):
    monkeypatch.setattr(builtins, "input", lambda _: "2")
    todos = [{"content": "Load the data", "status": "in_progress"}]
    question = {"id": "q", "question": "Which?", "options": [{"label": "a"}, {"label": "b"}]}
    model.reply(
        ToolCall("todo_write", {"todos": todos}),
        ToolCall("ask_user_question", {"questions": [question]}),
    )
    parts = session.ask("Begin").result(30).messages[0].parts
    assert [part.state for part in parts] == ["done", "done"]
    assert '"selected":["b"]' in model.requests[-1].tail
    assert "1 in progress" in parts[0].result


def test_a_plan_is_approved_and_ends_plan_mode(session, model, monkeypatch):
    prompts = []
    monkeypatch.setattr(builtins, "input", lambda prompt: prompts.append(prompt) or "1")
    session.command("/plan")
    model.reply(ToolCall("exit_plan_mode", {"plan": "# Clean the data\n\nDrop the blanks."}))
    [part] = session.ask("Plan it").result(30).messages[0].parts
    assert "You are in plan mode" in model.requests[0]
    assert (part.state, "Drop the blanks." in prompts[0]) == ("done", True)
    assert "approved" in part.result


def test_a_small_model_is_told_of_plan_mode_and_can_end_it(servers):
    server = servers.add(Server(8192))
    session = servers.chat(server)
    session.ask("Hello").result(30)
    session.command("/plan")
    session.ask("Plan it").result(30)
    assert ["exit_plan_mode" in request.tools for request in server.requests] == [False, True]
    assert "You are in plan mode" in server.request("Plan it")


def test_an_image_file_reaches_a_model_that_sees(servers, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "plot.png")
    server = servers.add(Ollama(vision=True))
    server.reply(ToolCall("read_image", {"file_path": "plot.png"}))
    assert servers.chat(server).ask("Look").result(30).text == "Scripted reply."
    assert "data:image/" in server.requests[-1]


def test_dshs_full_set_is_a_choice(client, session, model, tmp_path):
    client.create_session(tmp_path, agent_preset="standard").ask("Full").result(30)
    session.ask("Ours").result(30)
    assert "subagent" in {*model.request("Full").tools} - {*model.request("Ours").tools}
    assert "data scientist" in model.request("Ours")
    with pytest.raises(dsh.InputError, match="Choose from: notebook, standard"):
        client.create_session(tmp_path, agent_preset="minimal")


def test_a_stored_standard_chat_keeps_its_tools_until_its_model_is_small(
    own_home, start_kernel, model
):
    shutil.copytree(Path(__file__).parent / "stored/format-1", own_home.path)
    client = dsh.connect()
    session = client.session(start_kernel("/tmp/stored.ipynb").value("dsh.current_session().id"))
    session.ask("Go on").result(30)
    assert "subagent" in model.request("Go on").tools
    with Server(8192) as server:
        client.add_server(server.url, NAME)
        session.ask("Smaller", model=NAME).result(30)
    assert "The loss fell." in server.request("Smaller")
    assert fixed_size(server.request("Smaller")) <= 4000


def test_a_minimal_chat_goes_on_with_its_own_tools(client, servers, monkeypatch):
    server = servers.add(Server(8192))
    with monkeypatch.context() as first_release:
        first_release.setattr(main, "AGENT_PRESETS", ("minimal",))
        session = servers.chat(server, agent_preset="minimal")
        session.ask("Begin").result(30)
    tools = server.request("Begin").tools
    assert tools
    assert "read" not in tools
    session.ask("Go on").result(30)
    assert server.request("Go on").tools == tools
    for ask in (session.btw, session.side().ask, session.aside().ask):
        assert ask("Why?").result(30).text == "Scripted reply."
        assert "Begin" in server.requests[-1]
