"""Reading another notebook's saved file for a model."""

import json
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from dsh_aside_jupyter import InputError
from dsh_aside_jupyter.notebook.outputs import OUR_OUTPUT
from dsh_aside_jupyter.notebook.saved_file import read_as_cells
from dsh_aside_jupyter.probe.masking import Masker


def code(source, *outputs, count=None):
    return {"cell_type": "code", "source": source, "outputs": outputs, "execution_count": count}


def stream(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def display(data):
    return {"output_type": "display_data", "data": data, "metadata": {}}


@pytest.fixture
def read(tmp_path):
    def read(*cells):
        metadata = {"widgets": {"state": "HUSH-widget"}, "dsh": "HUSH-metadata"}
        notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells}
        path = tmp_path / "other.ipynb"
        path.write_text(json.dumps(notebook, indent=1), encoding="utf-8-sig", newline="\r\n")
        return read_as_cells(path, Masker(["known-secret"]))

    return read


def test_each_cell_has_a_header_its_source_and_its_text_outputs(read):
    error = {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 'a'"]}
    assert read(
        {"cell_type": "markdown", "source": ["# Title\r\n", "Words \ud83d"]},
        code("%btw HUSH"),
        code("print(key)", stream(["1%\r", "known-secret\n"]), error, count=7),
        code([]),
    ) == (
        "## Cell 1 (markdown)\n```\n# Title\nWords ?\n```\n\n"
        "## Cell 3 (code, In[7])\n```\nprint(key)\n```\n"
        "Output:\n```\n[masked]\n```\nError:\n```\nKeyError: 'a'\n```\n\n"
        "## Cell 4 (code, not run)\n```\n\n```"
    )


def test_outputs_are_bounded_and_a_damaged_one_costs_only_itself(read):
    image = display({"image/png": "QUJD" * 10_000, "text/plain": "<Figure>"})
    text = read(code("x", stream("START" + "x" * 3_000_000), None, image, stream("END")))
    assert len(text) < 4200
    for part in ("STARTx", "[…cut…]", "could not be recorded", "[image/png output]", "END"):
        assert part in text


def test_our_own_outputs_are_left_out(read):
    text = read(
        code("x = 1", display({OUR_OUTPUT: {}, "text/markdown": "HUSH"})),
        code("print(1)\n%dsh main question", display({"text/markdown": "HUSH"}), stream("OWN")),
        code("Markdown(words)", display({"text/markdown": "THE USER'S"})),
    )
    assert "HUSH" not in text
    assert "OWN" in text
    assert "THE USER'S" in text


def test_a_notebook_from_a_batch_run_gives_no_side_conversation(model, tmp_path):
    model.default = lambda request: ["HUSH-answer"]
    sources = [
        "%load_ext dsh_aside_jupyter\nimport dsh_aside_jupyter as dsh",
        "print(6 * 7)\n%btw HUSH-one",
        "%%btw\nHUSH-two",
        "%dsh main question",
        "answer = dsh.current_session().btw('HUSH-three').result()",
        "answer.text",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, path := tmp_path / "run.ipynb")
    assert "HUSH-answer" in path.read_text()
    text = read_as_cells(path, Masker([]))
    assert "HUSH" not in text
    assert "Output:\n```\n42\n```" in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b"\x89PNG\xff", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "no nbformat version"),
        (b'{"nbformat": 3, "worksheets": []}', "nbformat 3"),
        (b'{"nbformat": 4}', "no list of cells"),
        (b'{"nbformat": 4, "cells": [{"cell_type": "code", "source": [1]}]}', "cell 1"),
    ],
    ids=range(7),
)
def test_anything_else_is_refused(tmp_path, content, message):
    (path := tmp_path / "odd.ipynb").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_as_cells(path, Masker([]))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        read_as_cells(tmp_path / "gone.ipynb", Masker([]))
    with pytest.raises(InputError, match="not a file"):
        read_as_cells(tmp_path, Masker([]))


def test_its_imports_are_light():
    script = "import sys, dsh_aside_jupyter.notebook.saved_file; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"IPython", "asyncio", "httpx", "pydantic"}.intersection(modules)
