import subprocess
import sys

import pytest


@pytest.mark.benchmarks
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "group",
    [
        "kernel",
        "side",
        "panel",
        "sidebar",
        "large",
        "large-sidebar",
        "large-widget",
        "masking",
        "soak",
    ],
)
def test_ours_still_run(group, pytestconfig):
    command = [sys.executable, "-m", "benchmarks", "--quick", group]
    table = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert table.count(" ms") + table.count(" MiB") >= 4
