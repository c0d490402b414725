"""The read-only notebook tools, relayed by the real Host to real kernels."""

import json
import signal

import pytest

from dsh_aside_jupyter.notebook.hiding.lines import HIDDEN
from dsh_aside_jupyter.notebook.tools import TOOLS
from dsh_aside_jupyter.testing import Gate, ToolCall

from .support import shares_prefix, until

NAMES = set(TOOLS)


def results(model):
    blocks = [b for b in model.requests[-1].messages[-1]["content"] if b["type"] == "tool_result"]
    return ["".join(part.get("text", "") for part in block["content"]) for block in blocks]


def describe(expression):
    return ToolCall("notebook_describe", {"expression": expression})


@pytest.mark.parametrize(
    "asking", ["%dsh", "%btw --tools", "dsh.current_session().aside().ask('{}').result() #"]
)
def test_the_agent_can_look_for_itself(kernel, model, asking):
    kernel.run(
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1]); print('drawn')", "plot"
    )
    kernel.run("run = {'loss': [3, 2, 1], 'api_key': 'abcd' + 'efgh1234'}")
    kernel.run("%btw HUSH", "private")
    model.reply(
        ToolCall("notebook_list_cells"),
        ToolCall("notebook_read_cell", {"cell": "plot"}),
        ToolCall("notebook_list_variables"),
        describe("run['loss'][1:]"),
        describe("run"),
        ToolCall("notebook_read_cell", {"cell": "private"}),
    )
    kernel.run(f"{asking} look")
    cells, plot, variables, losses, run, private = results(model)
    assert "In[2] (id plot): %matplotlib inline" in cells
    assert "HUSH" not in cells
    assert "drawn" in plot
    assert '"media_type": "image/' in json.dumps(model.requests[-1].messages[-1])
    assert "run: dict, length 2" in variables
    assert losses == "list, length 2\n[2, 1]"
    assert "'api_key': '[masked]'" in run
    assert "There is no cell private" in private


def test_describe_neither_calls_nor_evaluates_nor_reaches_the_history(kernel, model):
    kernel.run("import os\nitems = [1]\ndef f(): pass\nshell, names = get_ipython(), globals()")
    expressions = [
        *("items.pop()", "items[items.pop()]", "[items.pop()]", "f.__globals__", "os.environ"),
        *("In", "_ih", "shell.history_manager", "names['In']", "(", "nope"),
    ]
    model.reply(*map(describe, expressions), ToolCall("notebook_describe"))
    kernel.run("%dsh look")
    *described, incomplete = results(model)
    assert all(text.startswith("[not described: ") for text in described)
    assert "needs expression" in incomplete
    assert kernel.value("items") == [1]


def test_declarations_are_shared_with_children_and_with_nobody_else(kernel, session, model):
    kernel.run("%dsh MAIN")
    parent = model.requests[-1]
    assert set(parent.tools) >= NAMES
    changing = [
        ToolCall(f"notebook_{verb}_cell", {"cell": "1", "source": "x"})
        for verb in ("insert", "edit", "run")
    ]
    for cell in ("%side look", "dsh.current_session().aside().ask('look').result()"):
        model.reply(*changing)
        kernel.run(cell)
        assert shares_prefix(model.requests[-1], parent)
        assert all("read-only side conversation" in text for text in results(model))
    session.ask("another session").result()
    assert not NAMES & set(model.requests[-1].tools)


def test_each_call_goes_to_the_kernel_that_owns_the_chat_even_in_mid_cell(
    start_kernel, client, model
):
    kernels = {name: start_kernel(f"{name}.ipynb") for name in ("one", "two")}
    chats = {}
    for name, kernel in kernels.items():
        kernel.run(f"who = {name!r}\n%dsh hello")
        chats[name] = kernel.value("dsh.current_session().id")
        kernel.start("while True: pass")
    for name, chat in chats.items():
        model.reply(describe("who"))
        client.session(chat).ask("who is there?").result()
        assert results(model) == [f"str, length 3\n{name!r}"]


def test_a_kernel_that_is_stuck_or_gone_gives_a_tool_error(kernel, client, model):
    kernel.run("%dsh hello")
    chat = client.session(kernel.value("dsh.current_session().id"))
    kernel.manager.signal_kernel(signal.SIGSTOP)
    model.reply(ToolCall("notebook_list_cells"))
    chat.ask("stuck").result(20)
    assert "did not answer" in results(model)[0]

    model.reply(gate := Gate(), ToolCall("notebook_list_cells"))
    reply = chat.ask("gone")
    kernel.close()
    until(gate.reached.is_set)
    gate.open()
    reply.result(5)
    assert "not connected" in results(model)[0]


def test_a_secret_cannot_be_read_in_pieces(kernel, model):
    kernel.run(
        "import types\nkey = 'ABCDEFGH'\n"
        "url, db_password = f'postgres://me:{key}@db', key[::-1]\n"
        "settings = types.SimpleNamespace(token=key[:4].encode())"
    )
    model.reply(*map(describe, ["url[14:19]", "db_password[1:]", "settings.token", "url[:8]"]))
    kernel.run("%dsh look")
    *hidden, scheme = results(model)
    assert all("mask" in text and not set(text) & set("ABCDEFGH") for text in hidden)
    assert scheme.endswith("'postgres'")


def test_tools_come_back_to_a_kernel_after_another_has_had_its_notebook(start_kernel, model):
    first = start_kernel()
    first.run("who = 'first'\n%dsh hello")
    second = start_kernel()
    second.run("%dsh hello")
    second.close()
    model.reply(describe("who"))
    first.run("%dsh who is there?")
    assert results(model) == ["str, length 5\n'first'"]


CHANGED_BY_READING = """
import collections, functools, types
groups = collections.defaultdict(list, known=[1])
class Tree(dict):
    def __getitem__(self, key): return self.setdefault(key, Tree())
    __getattr__ = __getitem__
class Counts(collections.UserDict):
    def __missing__(self, key): return self.data.setdefault(key, 0)
class Lazy:
    def __init__(self): self._size, self.reads = 7, []
    size = property(lambda self: self._size)
    next_id = property(lambda self: self.reads.append("id"))
    total = functools.cached_property(lambda self: 1)
    def __getitem__(self, key): self.reads.append(key)
    def __getattr__(self, name): self.reads.append(name)
tree, counts, lazy, rows = Tree(leaf=5), Counts(), Lazy(), iter([1, 2])
chain, view = collections.ChainMap(groups, {"later": 3}), types.MappingProxyType(groups)
point = collections.namedtuple("Point", "x")(4)
"""


def test_describing_changes_nothing(kernel, model):
    kernel.run(CHANGED_BY_READING)
    refused = [
        *("groups['typo']", "tree['a']['b']", "tree.a", "counts['a']", "chain['typo']"),
        *("view['typo']", "lazy.total", "lazy.next_id", "lazy.other", "lazy[0]", "rows[0]"),
    ]
    read = {"groups['known']": "[1]", "tree.leaf": "5", "chain['later']": "3", "lazy.size": "7"}
    read |= {"point.x": "4", "view['known'][0]": "1"}
    model.reply(*map(describe, [*refused, *read]))
    kernel.run("%dsh look at @groups['typo'], @lazy.total and @rows")
    described = dict(zip([*refused, *read], results(model), strict=True))
    assert [each for each in refused if not described[each].startswith("[not described")] == []
    assert [each for each, end in read.items() if not described[each].endswith(end)] == []
    assert "KeyError: 'typo'" in described["groups['typo']"]
    state = "list(groups), list(tree), list(counts), vars(lazy), list(rows)"
    assert kernel.value(f"({state})") == (
        ["known"],
        ["leaf"],
        [],
        {"_size": 7, "reads": []},
        [1, 2],
    )


# Stands in for the page, which holds the live document.
DOCUMENT = """
from dsh_aside_jupyter.ipython.inspector import notebook_of
from dsh_aside_jupyter.notebook.document import Document
import json
_cells = {cell["id"]: cell for cell in json.load(open("cells.json"))}
async def _request(request):
    if request["op"] in ("cells", "nearby"):
        return [{**cell, "outputs": []} for cell in _cells.values()]
    cell = _cells[request["id"]]
    assert request.get("expected", cell["source"]) == cell["source"]
    cell["source"] = request.get("source", cell["source"])
    return cell
notebook_of(get_ipython()).document = Document(_request)
from dsh_aside_jupyter.chat.asking import console
console._ask = lambda prompt, otherwise: "y"
"""
SAVED_ANSWER = {"data": {"text/markdown": "HUSH-answer", "text/plain": "HUSH-answer"}}
UNRUN = {
    "mixed": ("rate = 1\n%btw HUSH-one\nprint(rate)", [SAVED_ANSWER, {"text": "OWN-OUTPUT"}]),
    "asks": ("t = session.side()\nanswer = t.ask('HUSH-two').result()", []),
    "prints": ("print(answer)", [{"text": "HUSH-answer"}]),
    "only": ("%%side\nHUSH-three", []),
}


@pytest.fixture
def with_document(kernel, tmp_path):
    cells = [
        {"id": name, "kind": "code", "source": source, "outputs": outputs}
        for name, (source, outputs) in UNRUN.items()
    ]
    (tmp_path / "cells.json").write_text(json.dumps(cells))
    kernel.run(DOCUMENT)
    return kernel


def test_a_cell_that_has_not_run_here_shows_all_but_its_side_questions(with_document, model):
    reads = [ToolCall("notebook_read_cell", {"cell": name}) for name in UNRUN]
    search = ToolCall("notebook_list_cells", {"containing": "HUSH"})
    model.reply(*reads, search)
    with_document.run("%dsh look")
    mixed, asks, prints, only, found = results(model)
    assert f"rate = 1\n{HIDDEN}\nprint(rate)" in mixed
    assert "OWN-OUTPUT" in mixed
    assert f"t.ask({HIDDEN})" in asks
    assert "print(answer)" in prints
    assert "There is no cell only" in only
    assert found == "No cells."
    assert "HUSH-" not in model.requests[-1]


def test_an_edit_neither_reveals_nor_destroys_a_side_question(with_document, model):
    def edit(cell, old_text, new_text):
        arguments = {"cell": cell, "old_text": old_text, "new_text": new_text}
        model.reply(ToolCall("notebook_edit_cell", arguments))
        with_document.run("%dsh edit")
        return results(model)[0]

    assert "Edited" in edit("mixed", "rate = 1", "rate = 2")
    assert "Edited" in edit("mixed", f"{HIDDEN}\nprint(rate)", f"rate += 1\n{HIDDEN}")
    assert "edit around them" in edit("mixed", HIDDEN, "")
    assert "edit around them" in edit("mixed", "rate += 1\n", "rate ")
    assert "edit around them" in edit("asks", "t.ask(", "print(")
    assert "exactly once" in edit("mixed", "%btw", "#")
    assert "HUSH" not in model.requests[-1]
    assert with_document.value("_cells['mixed']['source']") == "rate = 2\nrate += 1\n%btw HUSH-one"
    assert with_document.value("_cells['asks']['source']") == UNRUN["asks"][0]


def test_a_secret_column_stays_masked_through_any_steps(kernel, model):
    kernel.run(
        "import pandas as pd\ndf = pd.DataFrame({'user': ['ann'], 'password': ['zq' + 'xj7']})"
    )
    steps = ["df['password'][0]", "df.password.values", "df.loc[0, 'password']", "df.iloc[0]"]
    steps += ["df.iloc[0, 1]", "df.values", "df.iat[0, 1]", "df.iloc[0].values", "df.T", "df.T[0]"]
    kernel.run("table = df.to_dict('list')")
    steps += ["table['password'][0]"]
    model.reply(*map(describe, [*steps, "df['user'][0]"]))
    kernel.run("%dsh look")
    *hidden, user = results(model)
    assert [step for step, text in zip(steps, hidden, strict=True) if "zqxj7" in text] == []
    assert user.endswith("'ann'")
    assert kernel.value("df.iloc[0, 1]") == "zqxj7"
