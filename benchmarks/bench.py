"""What every benchmark shares: a model, a home, a peer, and the way figures are printed."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from dsh_aside_jupyter.testing import ScriptedModel
from tests.support.hosts import Home

FIRST_WORD = "Aardvark"
LAST_WORD = "Zymurgy"


class Bench:
    def __init__(self, folder: Path, peer: Path | None, *, quick: bool) -> None:
        self.folder = folder
        self.peer = peer
        self.quick = quick
        self.model = ScriptedModel(lambda _: [f"{FIRST_WORD} is the answer."])
        self.home = Home(folder / "home", self.model)
        (folder / "peer-home").mkdir(parents=True)
        for name in ("DSH_ASIDE_URL", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        os.environ.update(self.home.environment, IPYTHONDIR=str(folder / "ipython"))

    def __enter__(self) -> Bench:
        return self

    def __exit__(self, *_: object) -> None:
        self.home.close()
        self.model.close()

    @property
    def peer_environment(self) -> dict[str, str]:
        """Jupyter AI on our scripted model, calling nothing else."""
        local = (
            "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS BLOG_POSTS AUTOROUTER_PRESETS POLICY_TEMPLATES"
        )
        return {
            "HOME": str(self.folder / "peer-home"),
            "OPENAI_API_BASE": f"{self.model.url}/v1",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": "none",
            "LITELLM_TELEMETRY": "False",
            "DO_NOT_TRACK": "1",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            **{f"LITELLM_LOCAL_{name}": "True" for name in local.split()},
        }

    def size(self, full: int) -> int:
        return max(2, full // 100) if self.quick else full

    def runs(self, count: int) -> range:
        return range(1 if self.quick else count)

    def host_megabytes(self) -> float:
        return megabytes(self.home.hosts()[0].pid)


def megabytes(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 2**20


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def report(
    name: str,
    ours: Sequence[float],
    beside: Sequence[float] = (),
    *,
    against: str = "",
    target: str = "",
    unit: str = "ms",
) -> None:
    """The ratio is the other median over ours. For a rate, it is ours over the other."""
    mine = statistics.median(ours)
    power = -1 if unit == "a second" else 1
    ratio = f"{(statistics.median(beside) / mine) ** power:.1f}x" if beside and mine > 0 else ""
    other = f"{against} {_figure(beside, unit)}".strip() if beside else ""
    print(f"| {name} | {_figure(ours, unit)} | {other} | {ratio} | {target} |", flush=True)


def _figure(values: Sequence[float], unit: str) -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 10 or value % 1 == 0 else f"{value:.2g}"

    spread = f" ({number(min(values))}–{number(max(values))})" if len(values) > 1 else ""
    return f"{number(statistics.median(values))} {unit}".strip() + spread
