"""How much the masker finds, how much it harms, and how fast it is."""

from __future__ import annotations

import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

from dsh_aside_jupyter.probe.masking import Masker
from tests import masking_examples as examples

from .bench import Bench, milliseconds, report

_CONTEXT = 24_000
_FIRST_USE = """
import collections, enum, functools, re, sys, time, types, typing
package = sys.modules["dsh_aside_jupyter"] = types.ModuleType("dsh_aside_jupyter")
package.__path__ = [sys.argv[1]]
context = sys.stdin.read()
started = time.perf_counter()
from dsh_aside_jupyter.probe.masking import Masker
imported = time.perf_counter()
Masker([]).mask(context)
print((imported - started) * 1000, (time.perf_counter() - imported) * 1000)
"""
_mask = Masker([]).mask


def run(bench: Bench) -> None:
    _score("development examples", examples.DEVELOPMENT)
    _score("held-out examples", examples.HELD_OUT)
    paths = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    sources = [path.read_text("utf-8", "replace") for path in paths[:: 100 if bench.quick else 1]]
    _installed_packages(sources)
    _contexts(bench, sources)
    _hostile_lines(bench)


def _score(name: str, labelled: list[str]) -> None:
    results = [(each, _mask(examples.plain(each))) for each in labelled]
    with_secrets = sum(bool(examples.secrets_in(each)) for each in labelled)
    changed = [(each, masked) for each, masked in results if masked != examples.plain(each)]
    exact = sum(masked == examples.expected(each) for each, masked in changed)
    report(f"recall, {with_secrets} {name} with a secret", [100 * exact / with_secrets], unit="%")
    report(f"precision, {len(labelled)} {name}", [100 * exact / len(changed)], unit="%")


def _installed_packages(sources: list[str]) -> None:
    masked: list[str] = []
    elapsed = milliseconds(lambda: masked.extend(map(_mask, sources)))
    lines = sum(source.count("\n") for source in sources)
    changed = sum(
        before != after
        for source, result in zip(sources, masked, strict=True)
        if source != result
        for before, after in zip(source.split("\n"), result.split("\n"), strict=True)
    )
    report(f"{changed} of {lines:,} installed lines change", [changed / lines * 1e6], unit="ppm")
    speed = sum(map(len, sources)) / elapsed / 1000
    report("masking those sources", [speed], unit="MB/s", target="20 MB/s")


def _contexts(bench: Bench, sources: list[str]) -> None:
    """Each is real source with five secrets after it."""
    secrets = "\n" + "\n".join(map(examples.plain, examples.HELD_OUT[:5]))
    long_ones = [source for source in sources if len(source) >= _CONTEXT]
    contexts = [source[: _CONTEXT - len(secrets)] + secrets for source in long_ones[::10]]
    times = [milliseconds(partial(_mask, context)) for context in contexts]
    report(f"a context of {_CONTEXT:,} characters", times, target="3 ms")
    package = Path(__file__).parent.parent / "dsh_aside_jupyter"
    command = [sys.executable, "-c", _FIRST_USE, str(package)]
    runs = [
        subprocess.check_output(command, input=contexts[0].encode()).split() for _ in bench.runs(7)
    ]
    report("importing the masker", [float(each[0]) for each in runs])
    report("the first context, which compiles the patterns", [float(each[1]) for each in runs])


def _hostile_lines(bench: Bench) -> None:
    for size in (bench.size(500_000), bench.size(5_000_000)):
        for unit in ("a", "token="):
            line = unit * (size // len(unit))
            report(
                f"one line of {size:,} characters: `{unit}`…", [milliseconds(partial(_mask, line))]
            )
