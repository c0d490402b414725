"""Starting the embedded Host, and sharing it between the kernels of a Python environment."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

import platformdirs
import psutil
from filelock import FileLock

from ..errors import HostUnavailable
from . import gevent_support, patch, threads
from .address import Address
from .deepseek import gateway_url, kernel_key

RUNTIME_VERSION = "0.2.1rc2"
_BOOT_SECONDS = 60
_EXIT_SECONDS = 10


def default_home() -> Path:
    chosen = os.environ.get("DSH_HOME", "").strip()
    folder = chosen or platformdirs.user_data_dir("dsh-aside-jupyter", appauthor=False)
    return Path(folder).expanduser().absolute()


def runtime_path() -> Path:
    try:
        from deepseek_harness_runtime import bundled_runtime_path

        return Path(bundled_runtime_path())
    except (ImportError, FileNotFoundError):
        raise HostUnavailable(
            "The DSH runtime is not installed. Run `pip install"
            f" deepseek-harness-runtime-bin=={RUNTIME_VERSION}` or, where DSH publishes none, set"
            " DSH_ASIDE_URL to a Host that runs elsewhere."
        ) from None


@dataclass(frozen=True)
class Running:
    """The record that a started Host leaves in its home."""

    pid: int
    started: float
    build: str
    has_key: bool
    base: str
    token: str = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Running | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    @property
    def address(self) -> Address:
        return Address(self.base, self.token)

    def process(self) -> psutil.Process | None:
        """The Host's process, unless it has ended. Another may have its pid by now."""
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2
            return process if same and process.status() != psutil.STATUS_ZOMBIE else None
        except psutil.Error:
            return None

    def end(self) -> None:
        if process := self.process():
            process.terminate()
            for survivor in psutil.wait_procs([process], _EXIT_SECONDS)[1]:
                survivor.kill()


class EmbeddedHost:
    """The Host of this home, Python environment and DeepSeek address.

    A Host reads its environment once. The agent's shell must see the right Python, and a
    request must never go to another address than the one that its kernel names.
    """

    def __init__(self, home: Path | None = None) -> None:
        self.home = home or default_home()
        self._folder = self.home / "jupyter" / "hosts"
        self._base_url = gateway_url()
        name = digest(sys.prefix.encode(), self._base_url.encode())
        self._record = self._folder / f"{name}.json"
        #: The same for every kernel that shares this Host.
        self.name = str(self._record)
        self.log = self._folder / f"{name}.log"

    def lock(self) -> FileLock:
        """Hold this to start or end the Host, so that kernels that race get one Host."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.home.iterdir()):
            # Someone made it for us. A folder that holds other things is theirs to protect.
            self.home.chmod(0o700)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._record.with_suffix(".lock")
        return FileLock(path, timeout=2 * _BOOT_SECONDS, thread_local=False, poll_interval=0.02)

    def running(self) -> Running | None:
        record = Running.read(self._record)
        return record if record and record.process() else None

    def was_stopped(self) -> bool:
        """Whether it was ended on purpose. A Host that crashes leaves its record."""
        return not self._record.exists()

    def others(self) -> list[Running]:
        """The other live Hosts on this home."""
        paths = (path for path in self._folder.glob("*.json") if path != self._record)
        return [record for path in paths if (record := Running.read(path)) and record.process()]

    def is_outdated(self, running: Running) -> bool:
        """Whether a restart would bring it an upgrade of this package, or its first key."""
        return running.build != _build() or (bool(kernel_key()) and not running.has_key)

    def start(self, idle_seconds: float) -> Running:
        patch_file = self._record.with_suffix(".yml")
        patch_file.write_text(json.dumps(patch.embedded_rows(idle_seconds)))
        command = [str(runtime_path()), "--profile", "web", "--patch", str(patch_file)]
        with self.log.open("wb") as log:
            process = gevent_support.real_popen()(
                [*command, "--host", "127.0.0.1", "--port", "0", "--no-open"],
                # The Host reads a .env in its working directory.
                cwd=self.home,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                # Not the log: the address that it prints holds the token.
                stdout=subprocess.PIPE,
                stderr=log,
                # A group of its own, so that it outlives an interrupt or a restart of the kernel.
                start_new_session=True,
                creationflags=_DETACHED,
            )
        try:
            threads.start(threading.Thread(target=process.wait, name="dsh-aside-reaper"))
            address = self._await_address(process)
            started = psutil.Process(process.pid).create_time()
            running = Running(
                process.pid, started, _build(), bool(kernel_key()), address.base, address.token
            )
            self._record.touch(0o600)
            self._record.write_text(json.dumps(asdict(running)))
        except BaseException:
            process.kill()
            raise
        return running

    def stop_all(self) -> int:
        """End every embedded Host on this home, and say how many there were."""
        count = 0
        for path in self._folder.glob("*.json"):
            record = Running.read(path)
            path.unlink()
            if record and record.process():
                record.end()
                count += 1
        return count

    def _environment(self) -> dict[str, str]:
        # The Host serves many notebooks, and the agent's shell has no use for Jupyter's tokens.
        private = ("JPY_", "JUPYTERHUB_", "JUPYTER_TOKEN", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY")
        # DSH's libraries would send these unasked, in place of the key that the user has stored.
        ambient = (
            *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
            *("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"),
        )
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(private + ambient)}
        provider = {"DEEPSEEK_BASE_URL": self._base_url, "DEEPSEEK_API_KEY": kernel_key()}
        cache = platformdirs.user_cache_path("dsh-aside-jupyter", appauthor=False) / "node"
        return {
            # Spares each start after the first from compiling DSH's JavaScript.
            "NODE_COMPILE_CACHE": str(cache),
            **inherited,
            **{name: value for name, value in provider.items() if value},
            # On a large machine V8 would give 100 MiB more to short-lived objects, for no speed.
            "NODE_OPTIONS": f"--max-semi-space-size=16 {inherited.get('NODE_OPTIONS', '')}".strip(),
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_MODE": "DISABLED",
        }

    def _await_address(self, process: subprocess.Popen[bytes]) -> Address:
        assert process.stdout
        watchdog = threading.Timer(_BOOT_SECONDS, process.kill)
        threads.start(watchdog)
        try:
            with process.stdout as lines:
                for line in lines:
                    if line.startswith(b"dsh web: "):
                        return Address.parse(line.decode())
        finally:
            watchdog.cancel()
        raise HostUnavailable(
            f"The Host did not start. Its log is {self.log}; try `dsh-aside doctor`."
        )


if sys.platform == "win32":
    _DETACHED = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    _DETACHED = 0


def _build() -> str:
    return digest(patch.PLUGIN.read_bytes(), RUNTIME_VERSION.encode())


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
