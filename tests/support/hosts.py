"""Real Hosts: an embedded one on a home of its own, and a user's own `dsh web`."""

import contextlib
import json
import os
import subprocess

import zstandard

from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.host.address import Address
from dsh_aside_jupyter.host.embedded import EmbeddedHost, Running, runtime_path
from dsh_aside_jupyter.ipython import runtime

from . import until

KEY = "sk-test-0123456789abcdefghijklmnop"


class Home:
    def __init__(self, path, model):
        self.path = path
        self.environment = {
            "DSH_HOME": str(path),
            "DEEPSEEK_API_KEY": KEY,
            "DEEPSEEK_BASE_URL": model.url,
            "DSH_TELEMETRY_MODE": "DISABLED",
        }

    def hosts(self):
        records = map(Running.read, self.path.glob("jupyter/hosts/*.json"))
        return [record for record in records if record and record.process()]

    def kill_host(self):
        [host] = self.hosts()
        host.process().kill()
        until(lambda: not host.process())

    def stop_host(self):
        EmbeddedHost(self.path).stop_all()

    def close(self):
        for session in runtime.active_sessions():
            source = session.host.connection.source
            if isinstance(source, Address) or source.host.home == self.path:
                loop.run(session.host.close())
        self.stop_host()

    def session_ids(self):
        return {path.name for path in self.path.glob("sessions/*/*")}

    def log(self, session_id):
        """The events of a session, as they are on disk."""
        [path] = self.path.glob(f"sessions/*/{session_id}/*.zstd")
        return [json.loads(line) for line in _text_of(path).splitlines()]

    def files_holding(self, text):
        return [path for path in self.path.rglob("*") if path.is_file() and text in _text_of(path)]


def _text_of(path):
    try:
        data = path.read_bytes()
    except FileNotFoundError:  # The Host has just renamed a temporary file.
        return ""
    if path.suffix == ".zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
    return data.decode(errors="replace")


@contextlib.contextmanager
def own_host(home, *arguments, patches=()):
    """`dsh web` as a user would start it, but with nothing uploaded. Yields its URL."""
    home.path.mkdir(exist_ok=True)
    uploads = [
        "session-log-deepseek",
        "plugin-package-inventory-deepseek",
        "session-telemetry-otel",
    ]
    patch = home.path / "test-patch.yml"
    patch.write_text(json.dumps([*({"id": row, "disabled": True} for row in uploads), *patches]))
    command = [runtime_path(), "--profile", "web", "--patch", patch, *arguments]
    with subprocess.Popen(
        [*command, "--no-open", "--port", "0"],
        cwd=home.path,
        env={**os.environ, **home.environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            yield next(line for line in process.stdout if line.startswith("dsh web:")).split()[2]
        finally:
            process.terminate()
