"""What the model is told of the notebook, on the requests that it received."""

import json

import pytest

from dsh_aside_jupyter.testing import Gate, ToolCall

FRAME = """
import pandas as pd
sales = pd.DataFrame({"region": ["north", "south"] * 500_000, "price": [1.5, 2.5] * 500_000})
label = "VAL" + "UE-OF-LABEL"
"""


def context_in(request):
    return "".join(request.tail.partition("<notebook-context>")[1:]).partition(
        "</notebook-context>"
    )[0]


def ask(kernel, model, cell):
    kernel.run(cell)
    return context_in(model.requests[-1])


def test_by_default_it_has_cells_the_error_and_shapes_but_no_values(kernel, model, home):
    kernel.run(FRAME)
    kernel.run("print('progress 1\\rprogress 2'); 6 * 7")
    kernel.run("from IPython.display import HTML\nHTML('<b>' + 'x' * 5_000_000)")
    kernel.run("sales['revenue']", fails=True)
    sessions = home.session_ids()
    context = ask(kernel, model, "%btw why did that fail?")
    assert (
        "sales: pandas.DataFrame, shape (1000000, 2), columns: 'region' str, 'price' float64"
        in context
    )
    assert "label: str, length 14" in context
    assert "Output:\n```\nprogress 2\n42\n```" in context
    assert "[text/html output]" in context
    assert "KeyError: 'revenue'" in context
    assert "\x1b" not in context
    assert "VALUE-OF-LABEL" not in context
    assert len(context) < 8000
    assert home.session_ids() == sessions


def test_it_knows_a_failure_from_before_it_was_loaded(start_kernel, model):
    kernel = start_kernel(load=False)
    kernel.run("rates = {}\nrates['euro']", fails=True)
    context = ask(kernel, model, "%load_ext dsh_aside_jupyter\n%btw why did that fail?")
    assert "rates['euro']" in context
    assert "KeyError: euro" in context


def test_the_running_cell_is_marked(kernel, model):
    context = ask(kernel, model, "print('epoch 1')\n%dsh how is it going?")
    assert "running now)\n```python\nprint('epoch 1')" in context
    assert "Output:\n```\nepoch 1" in context


HOSTILE = """
import collections.abc, pandas as pd, polars as pl
ran = []
class Meta(type):
    __name__ = property(lambda cls: ran.append("name") or "x")
    def __eq__(cls, other): ran.append("eq")
    __hash__ = type.__hash__
class Trap(metaclass=Meta):
    def __getattribute__(self, name): ran.append(name)
    def __repr__(self): ran.append("repr"); return "trap"
    def __len__(self): ran.append("len"); return 0
class Frame(pd.DataFrame):
    shape = property(lambda self: ran.append("shape"))
class Items(list):
    def __len__(self): ran.append("len"); return 0
class Label:
    def __repr__(self): ran.append("label"); return "label"
trap, frame, items, labelled = Trap(), Frame(), Items(), pd.DataFrame({Label(): [1]})
lazy = pl.LazyFrame({"a": [1]}).map_batches(lambda batch: ran.append("collect") or batch)
"""


def test_default_gathering_runs_none_of_the_users_code(kernel, model):
    kernel.run(HOSTILE)
    kernel.run("ran.clear()")
    context = ask(kernel, model, "%btw what is here?")
    assert "trap: Trap\n" in context
    assert "lazy: polars.LazyFrame\n" in context
    assert kernel.value("ran") == []


MENTIONED = """
%matplotlib inline
import matplotlib.pyplot as plt, numpy as np, polars as pl
grid = np.arange(1_000_000.0).reshape(1000, -1)
table = pl.DataFrame({"city": ["Os" + "lo"]})
settings = {"depth": 6 * 7, "layers": list(range(10**6))}
def tidy(rows):
    return rows  # THE-SOURCE
figure, _ = plt.subplots()
fit = type("Fit", (), {"pvalues": [0.1]})()
"""


def test_a_mention_attaches_values(kernel, model, tmp_path):
    (tmp_path / "sales.csv").touch()
    kernel.run(FRAME)
    kernel.run(MENTIONED)
    kernel.run("'OUT' + '-OF-CELL'")
    question = (
        "see @sales, @grid, @table and @settings['depth']. 看@tidy的 @figure @fit @Out[4] @nope"
        " @sales[['region']]"
    )
    context = ask(kernel, model, f"%btw {question}")
    sections = dict(part.split("\n", 1) for part in context.split("## @")[1:])
    expected = {
        "sales": "north",
        "grid": "max 999999.0",
        "table": "Oslo",
        "settings['depth']": "42",
        "tidy": "THE-SOURCE",
        "figure": "attached as an image",
        "fit": "Attributes: pvalues",
        "Out[4]": "OUT-OF-CELL",
        "sales[['region']]": "shape (1000000, 1)",
    }
    assert list(sections) == list(expected)
    assert all(text in sections[name] for name, text in expected.items())
    assert '"media_type": "image/' in json.dumps(model.requests[-1].messages)
    assert model.requests[-1].tail.endswith(question)

    unattached = "%btw mail a@label.org, `x @label`, @label/notes.md, @sales.csv"
    assert "## @" not in ask(kernel, model, unattached)


def test_an_object_that_raises_hangs_or_is_huge_costs_little(kernel, model):
    kernel.run(
        "import threading\n"
        "class Raises:\n    def __repr__(self): raise SystemExit('no')\n"
        "class Hangs:\n    def __repr__(self):\n        while True: pass\n"
        "raises, hangs, huge = Raises(), Hangs(), 'x' * 50_000_000"
    )
    context = ask(kernel, model, "%btw @raises @hangs @huge")
    assert "## @raises\n[not described: it raised SystemExit: no]\n\n" in context
    assert "## @hangs\n[not described: it took more than 2 s]\n\n" in context
    assert "[…cut…]" in context
    assert len(context) < 24_000
    assert not kernel.value("[t.name for t in threading.enumerate() if '_make' in t.name]")


def test_a_main_turn_sends_only_what_changed(kernel, model):
    kernel.run("first, doomed = 1, 2")
    model.reply("Words to compact. " * 200)
    assert "first: int" in ask(kernel, model, "%dsh one")
    assert ask(kernel, model, "%dsh two") == ""
    kernel.run("second = [1]; del doomed")
    previewed = kernel.run("%dsh --context").text
    changed = ask(kernel, model, "%dsh three")
    assert previewed.startswith(changed)
    assert "second: list, length 1\ndoomed: deleted" in changed
    assert "first" not in changed
    assert model.requests[-1].messages[:3] == model.request("two").messages

    assert kernel.value("[m.text for m in dsh.current_session().messages][::2]") == [
        "one",
        "two",
        "three",
    ]
    assert "notebook-context" not in model.title_requests[0]
    kernel.run("dsh.current_session().command('/compact')")
    assert "first: int" in ask(kernel, model, "%dsh four")


def test_context_goes_with_its_own_queued_turn_and_afresh_after_a_withdrawal(kernel, model):
    model.reply(gate := Gate(), "Done.", when="RUNNING")
    kernel.run("session = dsh.current_session(); _ = session.ask('RUN' + 'NING')")
    assert gate.reached.wait(20)
    kernel.run("early = 1; _ = session.ask('withdrawn'); __import__('time').sleep(0.3)")
    kernel.run("_.cancel(); _.result()")
    kernel.run("late = 1; _ = session.ask('QUE' + 'UED')")
    gate.open()
    assert "early: int" in context_in(model.request("QUEUED"))
    assert len(model.requests) == 2


def test_the_budget_holds_and_cuts_are_marked(kernel, model):
    kernel.run("globals().update({f'v{n}': n for n in range(1000)})")
    for n in range(12):
        kernel.run(f"print('line {n} ' * 50_000)  # {'y' * 3000}")
    for budget in (24_000, 3000, 500):
        context = ask(kernel, model, f"%config DshAside.context_budget = {budget}\n%btw what?")
        assert budget * 0.65 < len(context + "</notebook-context>") <= budget
        assert "cut" in context
        assert budget == 500 or "line 11" in context


def test_it_can_be_turned_off(kernel, model):
    kernel.run("x = 1")
    assert ask(kernel, model, "%btw --no-context what is @x?") == ""
    kernel.run("%config DshAside.context = False")
    assert ask(kernel, model, "%dsh what is @x?") == ""
    assert "context is off" in kernel.run("%dsh --context").text


def test_secrets_do_not_leave_the_kernel(start_kernel, model):
    kernel = start_kernel(WAREHOUSE_TOKEN="from-the-environment")
    kernel.run(
        "import os, pandas as pd\n"
        "db_password = 'hunter2-hunter2'\n"
        "url = 'postgresql://me:pa55w0rd@db/sales'\n"
        "rows = pd.DataFrame({'note': ['x' * 30 + ' ghp_' + 'a1' * 30]})\n"
        "print(os.environ['WAREHOUSE_TOKEN'], db_password[::1], url)\n"
        "raise ValueError(db_password)",
        fails=True,
    )
    kernel.run("del db_password")
    kernel.run("%btw @url @rows @In[2]")
    for secret in ("from-the-environment", "hunter2", "pa55w0rd", "ghp_a1"):
        assert secret not in model.requests[-1]
    assert "postgresql://me:[masked]@db/sales" in model.requests[-1].tail


def test_side_questions_are_never_anyones_context(kernel, model):
    model.default = lambda request: ["HUSH-answer" if "side-conversation" in request else "Fine."]
    kernel.run("%btw HUSH-one")
    kernel.run("%%side\nHUSH-two")
    kernel.run("def boom():\n    1 / 0\n%btw HUSH-three")
    kernel.run("side = dsh.current_session().side()")
    kernel.run("answer = side.ask('HUSH-four').result(); print(answer)")
    kernel.run("boom()", fails=True)
    for magic in ("%dsh", "%btw"):
        kernel.run(f"{magic} look at @In[2] @Out[6] @In @answer @side.messages")
        assert "ZeroDivisionError" in model.requests[-1]
        assert "HUSH" not in model.requests[-1]


def test_the_cell_that_loads_it_is_recorded_too(start_kernel, model):
    kernel = start_kernel(load=False)
    kernel.run("%load_ext dsh_aside_jupyter\nprint('be' + 'fore')\nint('x')", fails=True)
    context = ask(kernel, model, "%btw why did that fail?")
    assert "Output:\n```\nbefore" in context
    assert "invalid literal for int()" in context


def test_cell_numbers_survive_a_cell_that_ipython_leaves_out_of_its_history(start_kernel, model):
    kernel = start_kernel(load=False)
    kernel.run("%pwd\n# paste")
    kernel.run("early = 'SECOND'")
    kernel.run("%load_ext dsh_aside_jupyter\n%btw what did I paste?")
    assert model.requests[-1].tail.endswith("what did I paste?")
    kernel.run("%dsh why does the code I pasted fail")
    kernel.run("late = 'FIFTH'")
    _, second, fifth = ask(kernel, model, "%btw @In[2] @In[5]").split("## @")
    assert "SECOND" in second
    assert "FIFTH" in fifth


def test_a_recent_table_is_whole_and_a_cut_splits_no_number(kernel, model):
    kernel.run("print('123456.789 ' * 5000)")
    kernel.run("print(*(f'row {n} of the summary' for n in range(120)), sep='\\n')")
    context = ask(kernel, model, "%btw which matter?")
    assert all(f"row {n} of" in context for n in range(120))
    assert "123456.789 […cut…] 123456.789" in context


def test_a_new_kernel_says_that_earlier_context_is_void(start_kernel, model):
    start_kernel().run("df = 1\n%dsh one")
    kernel = start_kernel(load=False)
    context = ask(kernel, model, "%load_ext dsh_aside_jupyter\n%dsh what is @df?")
    assert "replaces any earlier context" in context
    assert "## Variables\nThere are none." in context
    assert "time zone for this request: unavailable" not in model.requests[-1]


def test_settings_hold_without_the_extension_being_loaded(start_kernel, model, tmp_path):
    profile = tmp_path / "ipython/profile_default"
    profile.mkdir(parents=True)
    (profile / "ipython_config.py").write_text("c.DshAside.context = False")
    kernel = start_kernel(load=False, IPYTHONDIR=str(profile.parent))
    cell = "import dsh_aside_jupyter as dsh\ndsh.current_session().ask('Hello').result()"
    assert ask(kernel, model, cell) == ""


def test_an_image_that_dsh_refuses_costs_only_itself(kernel, model):
    kernel.run("from PIL import Image\nImage.new('L', (8, 9000))", "tall")
    kernel.run("Image.new('L', (8, 8))")
    for magic in ("%dsh", "%btw --tools"):
        model.reply(ToolCall("notebook_read_cell", {"cell": "tall"}))
        kernel.run(f"{magic} compare @In[2] and @In[3]")
        asked, read = model.requests[-2:]
        assert json.dumps(asked.messages[-1]).count('"media_type"') == 1
        assert all("An image was left out: Image exceeds" in each.tail for each in (asked, read))
        assert "(8, 9000)" in read.tail


def test_what_another_request_prints_is_not_the_cells_output(kernel, model):
    kernel.run(
        "import contextvars, sys\n"
        "def elsewhere():\n"
        "    sys.stdout._parent_header.set({'msg_id': 'other'}); print('NOT', 'MINE')\n"
        "contextvars.copy_context().run(elsewhere); print('all', 'mine')"
    )
    assert "Output:\n```\nall mine\n```" in ask(kernel, model, "%btw what?")


def test_output_that_was_cleared_or_updated_is_told_as_it_stands(kernel, model):
    kernel.run(
        "from IPython.display import clear_output\n"
        "for epoch in range(3):\n"
        "    print('epoch', epoch); clear_output(wait=True)"
    )
    kernel.run("shown = display(10, display_id=True)\nshown.update(10 + 10)")
    context = ask(kernel, model, "%btw what?")
    assert "Output:\n```\nepoch 2\n```" in context
    assert "Output:\n```\n20\n```" in context


def test_a_styled_table_is_told_as_its_text_with_each_value_in_its_column(kernel, model):
    kernel.run(
        "import pandas as pd\n"
        "rows = pd.MultiIndex.from_product([['north'], ['x', 'y']])\n"
        "pd.DataFrame({'share': [0.25, 0.75]}, rows).style.format('{:.0%}')"
    )
    assert "| | share |\nnorth | x | 25% |\n| y | 75% |" in ask(kernel, model, "%btw which?")


@pytest.mark.parametrize("back", ["'\\r'", "'\\b' * 99", "'\\b' * 99 + '\\r'", "'\\r\\x1b[2K'"])
def test_progress_bars_are_told_as_the_screen_shows_them(kernel, model, back):
    kernel.run(
        "for epoch in range(10):\n"
        "    for step in range(1, 301):\n"
        f"        print({back}, end='')\n"
        "        print(f'{step}/300 [' + '=' * 30 + f'] loss 0.{epoch}', end='')\n"
        "    print()"
    )
    context = ask(kernel, model, "%btw is it learning?")
    shown = context.partition("Output:\n```\n")[2].partition("\n```")[0]
    assert shown.split("\n") == [f"300/300 [{'=' * 30}] loss 0.{epoch}" for epoch in range(10)]


@pytest.mark.parametrize("show", ["print({})", "display(HTML('<b>' + {}))"])
def test_a_long_output_with_no_space_gives_its_start_and_its_end(kernel, model, show):
    kernel.run("from IPython.display import HTML")
    kernel.run(show.format("'first'.upper() + 'x' * 60_000 + 'last'.upper()"))
    context = ask(kernel, model, "%btw what is that?")
    assert all(text in context for text in ("FIRSTxxx", "x […cut…] x", "xxxLAST"))


def test_the_cut_in_a_long_output_leaves_no_part_of_a_secret(kernel, model):
    kernel.run("%config DshAside.context_budget = 600_000\napi_key = 'qz7'.upper() * 100")
    kernel.run("print('x' * 19_850 + api_key + 'x' * 30_000 + api_key + 'x' * 19_850)")
    context = ask(kernel, model, "%btw @Out[3]")
    assert "x" * 15_000 in context
    assert "QZ7" not in context


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_missing_column_of_a_wide_table_brings_its_near_matches(kernel, model, library):
    kernel.run(
        f"import {library} as library\n"
        "names = [f'feature_{n}' for n in range(60)]\n"
        "names[44] = 'net revenue'.title()\n"
        "wide = library.DataFrame({name: [1] for name in names})"
    )
    kernel.run("wide['net_revenu']", fails=True)
    context = ask(kernel, model, "%btw why, and is feature_52 needed?")
    later = context.partition("[…30 more], among them ")[2].partition("\n")[0].lower()
    assert later.startswith("'net revenue' int64")
    assert "'feature_52' int64" in later
