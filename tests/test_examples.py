"""The notebooks and the examples in the manual."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES
}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_the_examples_of_a_page_run_in_order(start_kernel, page):
    kernel = start_kernel(load=False)
    assert {kernel.run(block).status for block in EXAMPLES[page]} == {"ok"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_notebooks_pass_nbval(model, tmp_path):
    notebooks = shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-q"]
    subprocess.run(command, cwd=notebooks, check=True)
    diagnosis = model.request("why did that fail?").tail
    assert "TypeError" in diagnosis
    assert re.search(r"'price' (str|object)", diagnosis)
    follow_up = model.request("weighted by units")
    assert "<quote>\nScripted reply\n</quote>" in follow_up.tail
    assert "## @by_region" in follow_up
    assert "why did that fail" not in follow_up
