"""Only side questions and their answers are hidden from a model, not the rest of their cell."""

import pytest

from dsh_aside_jupyter.notebook.cells import Cell, without_side_answers, without_side_questions
from dsh_aside_jupyter.notebook.hiding.lines import HIDDEN
from dsh_aside_jupyter.notebook.hiding.names import SideNames
from dsh_aside_jupyter.notebook.outputs import WITHHELD, Outputs
from dsh_aside_jupyter.testing import ToolCall


def shown(*sources):
    """Cells of a document, each of which has printed OUTPUT."""
    cells = [Cell(each, outputs=Outputs.from_nbformat([{"text": "OUTPUT"}])) for each in sources]
    names = SideNames()
    return without_side_questions(without_side_answers(cells, names), names)


@pytest.mark.parametrize(
    "sources",
    [
        ["print(order.side())"],
        ["kind = order.side()", "print(kind)"],
        ["print(invoices.btw.sum(), invoice.btw(), quote.ask)"],
        ["print(n %side + 1, '%side' % n)"],
        ["side = 3"],
        ["side if wide else 0"],
        ["from rich.prompt import Prompt", "Prompt.ask('Your name')"],
        ["print(study.ask())"],
        ["s = dsh.current_session()", "print(s.ask('A main question').result())"],
        ["%%bash\necho 'a side note' ("],
    ],
)
def test_what_only_looks_like_a_side_question_is_left_alone(sources):
    assert [(c.source, c.outputs.text) for c in shown(*sources)] == [(s, "OUTPUT") for s in sources]


@pytest.mark.parametrize(
    "sources",
    [
        ["kept = 1\n%btw HUSH's why?"],
        ["if kept:\n    x = %side HUSH \\\n HUSH"],
        ["kept = 1  # %btw HUSH"],
        ["kept = 1\n# session.btw('HUSH')"],
        ["%%time\nkept = 1\n%time %btw HUSH"],
        ["kept = 1", "\n%%btw --tools\nHUSH\nHUSH"],
        ["kept = 1", "btw HUSH why"],
        ["get_ipython().run_cell_magic('side', '', 'HUSH'); kept = 1"],
        ["kept = 'é\\d'; s.btw(f'''HUSH {kept}\nHUSH''' 'HUSH', model='flash')"],
        ["!ls\n%time kept = s.btw('HUSH')"],
        ["with s.side() as t:\n    kept = 1", "t.ask(question='HUSH')"],
        ["kept = unknown.ask('HUSH')"],
        ["q = 'HUSH'; kept = 1", "s.btw(q + 'HUSH')"],
        ["qs = ['HUSH']\nqs.append('HUSH'); kept = 1", "for q in qs: s.btw(q)"],
        ["kept = [s.btw(q) for q in ('HUSH', 'HUSH')]"],
        ["def why(q):\n    return s.btw(q)", "kept = why('HUSH')"],
        ["t = session.aside()\nask = t.ask", "kept = ask('HUSH')"],
        ["kept = list(pool.map(session.btw, ['HUSH']))"],
        ["kept = 1", "s.btw('HUSH'"],
    ],
)
def test_a_side_question_is_hidden_and_can_be_put_back(sources):
    cells = shown(*sources)
    text = "\n".join(cell.source for cell in cells)
    assert "HUSH" not in text
    assert "kept" in text
    assert {cell.with_questions().source for cell in cells} <= set(sources)


def test_an_answer_is_followed_through_variables_until_they_are_used_for_something_else():
    cells = shown(
        "answer = s.btw('why?').result()",
        "notes = []; notes.append(answer.text)",
        "!echo {notes}",
        "answer = 42",
        "print(answer)",
    )
    assert [cell.outputs.text for cell in cells] == [WITHHELD] * 3 + ["OUTPUT"] * 2


@pytest.fixture
def told(kernel, model):
    """What the main agent is sent. Each side answer has the word HUSH."""
    model.default = lambda request: ["HUSH-answer" if "side-conversation" in request else "Fine."]
    kernel.run("session = dsh.current_session()")

    def ask(question="look"):
        kernel.run(f"%dsh {question}")
        assert "HUSH" not in model.requests[-1]
        return model.requests[-1].tail

    return ask


def test_a_cell_with_a_magic_shows_its_code_and_its_own_output(kernel, told):
    kernel.run("for n in (1, 2):\n    print('own', n)\n    %btw HUSH-question")
    kernel.run("class Order:\n    def side(self): return 'buy'.upper()\nprint(Order().side())")
    context = told()
    assert f"    print('own', n)\n    {HIDDEN}\n```\nOutput:\n```\nown 1\nown 2\n```" in context
    assert "print(Order().side())\n```\nOutput:\n```\nBUY" in context


def test_only_the_statements_that_use_a_side_conversation_lose_their_output(kernel, told):
    kernel.run("print(1 + 1)\nprint(session.btw('HUSH-question').result())\nprint(2 + 2)")
    context = told()
    assert f"print(session.btw({HIDDEN}).result())" in context
    assert f"Output:\n```\n2\n{WITHHELD}\n4\n```" in context


def test_a_question_and_its_answer_are_hidden_in_other_cells_too(kernel, model, told):
    kernel.run("def show(): print(text)")
    kernel.run("question = 'HUSH-question'; print(question)")
    kernel.run("with session.side() as t:\n    text = t.ask(question).result().text")
    for cell in ("show()", "text", "print(_)", "%time text", "%whos", "%history", "!echo {text}"):
        assert "HUSH" in str(kernel.run(cell).outputs)
    kernel.run("raise ValueError(text)", fails=True)
    kernel.run("print('un' + 'related')")
    model.reply(ToolCall("notebook_describe", {"expression": "text[:4]"}), when="@text")
    told("look at @text and @question")
    assert "ValueError" in model.requests[-1]
    assert "unrelated" in model.requests[-1]


def test_a_traceback_quotes_no_side_question(kernel, told):
    kernel.run("def boom():\n    1 / 0\n    %btw HUSH-one")
    kernel.run("boom()\nsession.btw('''HUSH-two\nHUSH-three''')", fails=True)
    context = told("why does @boom fail?")
    assert "1 / 0" in context.partition("## The last error")[2]
    assert "ZeroDivisionError" in context


def test_a_cell_that_asks_through_code_that_cannot_be_read_is_hidden_whole(kernel, told, tmp_path):
    (tmp_path / "helpers.py").write_text("def explain(s, q): return s.btw(q).result().text")
    kernel.run("import helpers\nwhy = 'HUSH-one'")
    kernel.run("said = helpers.explain(session, why + 'HUSH-two'); print(said)")
    kernel.run("print(said)")
    assert "helpers.explain" not in told()
