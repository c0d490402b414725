"""The magics, in real kernels and in terminal IPython."""

import json
import subprocess
import sys

from dsh_aside_jupyter.notebook.outputs import OUR_OUTPUT
from dsh_aside_jupyter.testing import Fail, Gate, Text, ToolCall

from .support import until, unused_port
from .support.hosts import KEY

WIDGET = "application/vnd.jupyter.widget-view+json"
SESSION = "dsh.current_session()"


def last_question(model):
    return model.requests[-1].messages[-1]["content"][-1]["text"]


def test_loading_imports_nothing_heavy_and_starts_nothing(own_home, kernel):
    heavy = "{'pydantic', 'httpx', 'anywidget', 'websockets', 'pandas', 'numpy', 'matplotlib'}"
    assert kernel.value(f"sorted({heavy} & set(__import__('sys').modules))") == []
    assert not own_home.path.exists()


def test_questions_arrive_as_typed(start_kernel, model):
    kernel = start_kernel(load=False)
    kernel.run("n = 5\n%load_ext dsh_aside_jupyter\n%btw why is this slow?\n%btw is that slow?\nn?")
    assert [r.messages[-1]["content"][-1]["text"] for r in model.requests] == [
        "why is this slow?",
        "is that slow?",
    ]
    for text in ["compare {n} with $n and {1/0}", "it's \"odd - (isn't it?", "why?"]:
        kernel.run(f"%btw {text}")
        assert last_question(model) == text
    kernel.run("%%btw\nWhat is \\frac{a}{b}?\n>>> n")
    assert last_question(model) == "What is \\frac{a}{b}?\n>>> n"


def test_a_batch_run_waits_and_displays_markdown_once(kernel, model):
    model.reply("**Yes**", Text(", slowly", chunk=1, delay=0.01))
    result = kernel.run("%dsh Is it?")
    assert result.displays == [
        dict.fromkeys(["text/markdown", "text/plain"], "> **You:** Is it?\n\n**Yes**, slowly")
    ]
    model.reply("SIDE-ANSWER")
    assert "SIDE-ANSWER" not in str(kernel.run("%side And this?").outputs)
    assert last_question(model) == "And this?"

    model.reply(ToolCall("bash", {"command": "ls", "description": "list"}))
    assert "Refused bash: it needs approval" in kernel.run("%dsh List the files").text


def test_each_notebook_has_its_own_chat_and_finds_it_again(start_kernel, home):
    first = start_kernel("one.ipynb")
    first.run("%dsh\n%btw a question before any turn")
    chat = first.value(f"{SESSION}.id")
    assert chat not in home.session_ids()
    first.run("%dsh Hello")
    first.run("%dsh Hello")
    first.close()

    texts = f"[m.text for m in {SESSION}.messages if m.role == 'user']"
    again = start_kernel("one.ipynb")
    assert (again.value(f"{SESSION}.id"), again.value(texts)) == (chat, ["Hello", "Hello"])
    assert start_kernel("two.ipynb").value(texts) == []
    assert len({start_kernel(None).value(f"{SESSION}.id") for _ in range(2)}) == 2

    again.run(f"{SESSION}.rename('First chat')\n%dsh --new Afresh")
    assert start_kernel("one.ipynb").value(texts) == ["Afresh"]
    again.run('%dsh --resume "first chat"')
    assert again.value(f"{SESSION}.id") == chat


def test_vs_code_names_the_notebook_in_a_variable(start_kernel, tmp_path):
    kernel = start_kernel(None, load=False)
    kernel.run(
        f"__vsc_ipynb_file__ = {str(tmp_path / 'one.ipynb')!r}\nimport dsh_aside_jupyter as dsh"
    )
    assert kernel.value(f"{SESSION}.id") == start_kernel("one.ipynb").value(f"{SESSION}.id")


def test_mistakes_get_one_line_and_no_traceback(kernel, model, tmp_path):
    (tmp_path / "mine.md").write_text("my notes")
    model.default = lambda _: [Fail(401, KEY)]
    nowhere = f"http://127.0.0.1:{unused_port()}/?token=SECRET"
    for cell, cause in {
        "%btw": "The question is empty",
        "%btw --model nope why": "Unknown model 'nope'. Choose from:",
        "%dsh --effort huge why": "Unknown effort 'huge'",
        "%dsh --resume nope": "No chat has the id or title 'nope'",
        "%dsh --export mine.md": "exists and is not an earlier export",
        "%dsh --export no/such/folder.md": "Cannot write",
        "%btw why": "Replace its key",
        f"import os; os.environ['DSH_ASIDE_URL'] = '{nowhere}'\n%dsh hi": "Cannot reach the Host",
    }.items():
        text = kernel.run(cell, fails=True).text.strip()
        assert text.startswith("UsageError: ")
        assert cause in text
        assert "\n" not in text
        assert KEY not in text
        assert "SECRET" not in text
    assert (tmp_path / "mine.md").read_text() == "my notes"


def test_export_writes_markdown_and_may_replace_its_own_file(kernel, tmp_path):
    for question in ("one", "two"):
        kernel.run(f'%dsh {question}\n%dsh --export "my chat.md"')
    assert "> **You:** two\n\nScripted reply." in (tmp_path / "my chat.md").read_text()


def test_in_a_page_magics_return_at_once_and_update_their_output(start_kernel, model):
    kernel = start_kernel(batch=False)
    model.reply("Half", gate := Gate(), " done", when="slow")
    [shown] = kernel.run("%dsh slow").displays
    assert {WIDGET, OUR_OUTPUT} <= set(shown)
    assert gate.reached.wait(20)
    assert kernel.run("%btw --wait meanwhile").markdown.endswith("Scripted reply.")
    gate.open()
    until(
        lambda: (
            "Half done"
            in str([m for m in kernel.drain() if m["msg_type"] == "update_display_data"])
        )
    )


def test_the_bundle_is_sent_once_and_tokens_are_numbered_deltas(start_kernel, model):
    kernel = start_kernel(batch=False)
    for _ in range(5):
        kernel.run("%btw --wait quick")
    sizes = sorted(
        len(json.dumps(m["content"])) for m in kernel.drain() if m["msg_type"] == "comm_open"
    )
    assert sizes[-1] > 100_000 > 5000 > sizes[-2]

    kernel.messages.clear()
    model.reply(Text("word " * 2000, chunk=5, delay=0.0002))
    widget = kernel.run("%btw --wait long").displays[0][WIDGET]["model_id"]
    sent = [m["content"]["data"] for m in kernel.drain() if m["content"].get("comm_id") == widget]
    frames = [data["content"] for data in sent if "ops" in data.get("content", {})]
    # The count may have begun before this widget attached.
    first = frames[0]["n"]
    assert [frame["n"] for frame in frames] == list(range(first, first + len(frames)))
    grown = [op[-1] for frame in frames for op in frame["ops"] if op[0] == "grow"]
    assert 3 < len(grown) < 500
    assert sum(map(len, grown)) <= 10_000


def test_an_interrupt_of_a_waiting_magic_stops_the_turn_and_keeps_its_text(start_kernel, model):
    kernel = start_kernel(batch=False)
    model.reply("so far", gate := Gate())
    running = kernel.start("%dsh --wait slow")
    assert gate.reached.wait(20)
    kernel.drain()
    kernel.manager.interrupt_kernel()
    assert "Interrupted" in kernel.finish(running).text
    assert model.request("slow").abandoned.wait(10)
    assert kernel.value(f"{SESSION}.messages[-1].text") == "so far"


def test_a_waiting_magic_asks_for_approval_through_input(start_kernel, model, tmp_path):
    kernel = start_kernel(batch=False)
    write = {"file_path": "a.txt", "content": "x", "sandbox_permissions": "workspace-write"}
    model.reply(ToolCall("write", {**write, "justification": "to save"}))
    running = kernel.start("%dsh --wait save it")
    assert "Allow write? [y/N]" in kernel.client.get_stdin_msg(timeout=20)["content"]["prompt"]
    kernel.client.input("y")
    assert kernel.finish(running).status == "ok"
    assert (tmp_path / "a.txt").exists()


def test_running_a_cell_again_or_ending_the_kernel_cancels_its_thread(start_kernel, model):
    kernel = start_kernel(batch=False)
    model.default = lambda _: [Gate()]
    kernel.run("%side first", cell_id="cell")
    first = model.request("first")
    kernel.run("%side second", cell_id="cell")
    assert first.abandoned.wait(10)
    second = model.request("second")
    assert not second.abandoned.is_set()
    kernel.close()
    assert second.abandoned.wait(10)


def test_help_and_completion(kernel):
    def complete(code):
        return kernel.client.complete(code, reply=True, timeout=20)["content"]["matches"]

    kernel.run("sales = 1")
    assert complete("%btw --t") == ["--tools"]
    assert complete("%dsh --model deepseek-v") == ["deepseek-v4-pro"]
    assert complete("%%side --wait --effort l") == ["low"]
    assert complete("%btw what is @sa") == ["sales"]
    [page] = kernel.client.execute("%btw?", reply=True)["content"]["payload"]
    assert "%btw --tools where is the retry limit set?" in page["data"]["text/plain"]


def test_the_extension_survives_what_people_do_to_a_kernel(kernel, model, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    kernel.run("%dsh first")
    for cell in [
        "%load_ext dsh_aside_jupyter",
        "%reload_ext dsh_aside_jupyter",
        "%reset -f",
        "import os; os.chdir('elsewhere')",
        "%config DshAside.context_budget = 2000",
    ]:
        kernel.run(cell)
        model.reset()
        kernel.run("%btw does it work?")
        assert [("first" in r, last_question(model)) for r in model.requests] == [
            (True, "does it work?")
        ]

    kernel.run(f"import asyncio, multiprocessing, dsh_aside_jupyter as dsh\nsession = {SESSION}")
    assert kernel.run("print(await session.ask('awaited'))").text == "Scripted reply.\n"
    assert kernel.run(FORKED_WORKER).text.splitlines() == [
        "A forked process needs its own client. Call dsh.connect() in it.",
        "Scripted reply.",
    ]
    kernel.run("%dsh after the fork")

    kernel.run("%unload_ext dsh_aside_jupyter")
    assert "not found" in kernel.run("%btw hello", fails=True).text
    kernel.run("%load_ext dsh_aside_jupyter")
    kernel.run("%btw back again?")
    assert last_question(model) == "back again?"


FORKED_WORKER = """
def work(_):
    try:
        session.ask("from the parent's client")
    except dsh.DshError as error:
        return f"{error}\\n{dsh.current_session().btw('from a worker').result(20)}"

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(work, [0])[0])
"""


def test_terminal_ipython_streams_text(model, tmp_path):
    model.reply("First \x1b[2Jwords", gate := Gate(), " and the rest.")
    command = [sys.executable, "-m", "IPython", "--ext=dsh_aside_jupyter", "-c", "%btw why?"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL
    ) as process:
        printed = b""
        while b"words" not in printed:
            printed += process.stdout.read1()
        gate.open()
        printed += process.stdout.read()
    assert b"First [2Jwords and the rest.\n" in printed
    assert last_question(model) == "why?"
