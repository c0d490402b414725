"""Flags in a composer, and the ways of keeping the notebook from the model."""

import pytest

from dsh_aside_jupyter import DshError
from dsh_aside_jupyter.notebook.withholding import Withholding
from dsh_aside_jupyter.probe.masking import MASK
from dsh_aside_jupyter.testing import Fail, ToolCall
from dsh_aside_jupyter.ui import protocol

from .support import until
from .support.pages import Page


@pytest.fixture
def page(start_kernel):
    kernel = start_kernel(batch=False)
    kernel.run("held_back = 1")
    return Page(kernel)


def test_slash_commands_take_the_magics_flags(page, model):
    page.send("/btw --no-context --model deepseek-v4-pro --effort max --tools one?")
    asked = model.request("one?")
    assert (asked.model, "held_back" in asked) == ("deepseek-v4-pro", False)
    assert asked.tail.endswith("\none?")
    assert "max" in str(asked.body.get("output_config"))

    page.send("/btw -- --no-context means what?")
    assert "held_back" in model.request("--no-context means what?")
    page.send("/side --wait --no-context\ntwo?")
    assert "held_back" not in model.request("two?")

    for text, error in [
        ("/btw --no-contxt three?", "no flag of /btw, so nothing was sent"),
        ("/side --nocontext three?", "Did you mean --no-context?"),
        ("/side --model nonesuch three?", "nonesuch"),
        ("/side --tools --no-context three?", "would hide the --no-context"),
        ("/btw --model", "--model needs"),
        ("/btw --no-context", "The question is empty"),
    ]:
        assert error in page.send(text)["error"]
    assert len(model.requests) == 3


def test_no_context_holds_for_a_thread_and_for_what_comes_of_it(page, model):
    thread = page.send("/side --no-context")["value"]["opened"]
    for text in ("first", "second", "/btw third", "/side fourth"):
        page.send(text, pane=thread)
        assert "held_back" not in model.request(text.split()[-1])
    until(lambda: page.act("keep", pane=thread) == {"value": None})
    page.send("fifth", pane=page.state("surface")["drawer"])
    assert "held_back" not in model.request("fifth")
    page.send("sixth")
    assert "held_back" in model.request("sixth")

    magic = Page(page.kernel, "%side --no-context")
    magic.send("seventh")
    assert "held_back" not in model.request("seventh").tail
    assert magic.state("pane")["withholdsNotebook"]
    magic.act("choose_context", pane="root", context=True)
    magic.send("eighth")
    assert "held_back" in model.request("eighth").tail


def test_no_context_holds_for_a_thread_in_the_terminal(start_kernel, model):
    kernel = start_kernel()
    kernel.run("""
from unittest.mock import patch
from dsh_aside_jupyter.ipython.magics import presenters, runner
held_back = 1
""")
    kernel.run("""
with (
    patch.object(runner.Runner, "_presenter", presenters.Terminal()),
    patch("sys.stdin.isatty", return_value=True),
    patch("builtins.input", side_effect=["second", "", "fourth", ""]),
):
    %side --no-context first
    %side third
""")
    assert ["held_back" in request for request in model.requests] == [False, False, True, True]


def test_the_cleared_box_holds_for_retries_tools_and_the_next_kernel(page, start_kernel, model):
    page.act("choose_context", pane="root", context=False)
    excerpt = Page(page.kernel, "%dsh --wait first")
    model.reply(Fail(401))
    excerpt.send("second")
    until(lambda: excerpt.message(role="user", turn=2))
    failure = until(lambda: excerpt.message(notice="error"))
    model.reply(ToolCall("notebook_list_variables"))
    excerpt.act("retry", pane="root", message=failure["id"])
    until(lambda: len(model.requests) == 4)
    assert "nothing would be attached" in page.kernel.run("%dsh --context").text

    start_kernel().run("held_back = 2\n%btw third")
    assert not [request for request in model.requests if "held_back" in request]
    start_kernel("other.ipynb").run("held_back = 3\n%btw fourth")
    assert "held_back" in model.request("fourth")


def test_a_message_that_waited_for_a_model_is_sent_once_and_without_the_notebook(
    own_home, start_kernel, model
):
    kernel = start_kernel(batch=False, DEEPSEEK_API_KEY="")
    kernel.run("held_back = 1")
    page = Page(kernel, "%dsh early")
    until(lambda: any(each["error"] for each in page.state("pane").get("waiting", [])))
    page.act("choose_context", pane="root", context=False)
    page.act("add_server", address=model.url, model="roomy")
    until(lambda: page.message(role="assistant", state="done"))
    assert page.state("pane")["waiting"] == []
    assert ["held_back" in request for request in model.requests] == [False]


def test_the_box_follows_the_configuration(page):
    assert page.state("surface")["allowsContext"]
    page.kernel.run("%config DshAside.context = False")
    assert until(lambda: page.state("surface")["allowsContext"] is False)


def test_a_choice_that_cannot_be_stored_still_holds_and_says_so(tmp_path):
    (tmp_path / "file").touch()
    withholding = Withholding(tmp_path / "file" / "folder", tmp_path / "a.ipynb")
    with pytest.raises(DshError, match="may not stay like this"):
        withholding.turn(on=True)
    assert withholding.is_on


def test_the_page_looks_for_the_maskers_own_mask():
    assert protocol.MASK == MASK
