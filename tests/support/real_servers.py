"""Real Ollama and real llama.cpp from conda-forge, serving a small real model on loopback."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import httpx
from huggingface_hub import snapshot_download

from . import until, unused_port

FOLDER = Path(__file__).parents[2] / "build" / "real-model"
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FILES = [
    "config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
]
WINDOW = 4096

# The model's own template has no place for tools, and these have one.
_HOW_TO_CALL = 'To call a tool, write <tool_call>{"name": NAME, "arguments": {...}}</tool_call>.'
OLLAMA_TEMPLATE = (
    "<|im_start|>system\n{{ if .Tools }}Tools:\n{{ range .Tools }}{{ .Function }}\n{{ end }}"
    + _HOW_TO_CALL
    + "\n\n{{ end }}{{ .System }}<|im_end|>\n"
    '{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}\n{{ .Content }}'
    '{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments":'
    " {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>\n{{ end }}{{ end }}"
    "<|im_start|>assistant\n"
)
JINJA_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role + '\\n' }}{% if loop.first and tools %}Tools:\n"
    "{% for tool in tools %}{{ tool.function | tojson }}\n{% endfor %}"
    + _HOW_TO_CALL
    + "\n\n{% endif %}{{ m.content or '' }}"
    '{% for call in m.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}",'
    ' "arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>\n'
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def program(package, name):
    """Each has an environment of its own. In one, Ollama loads llama.cpp's library and crashes."""
    path = FOLDER / package / "bin" / name
    if not path.exists():
        assert shutil.which("micromamba"), "These tests install their servers with micromamba."
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", FOLDER / package]
        subprocess.run([*create, "-c", "conda-forge", f"{package}=*=cpu*"], check=True)
    return path


@contextlib.contextmanager
def serving(command, port, health, **variables):
    url = f"http://127.0.0.1:{port}"

    def is_up():
        assert process.poll() is None, f"{command[0]} ended. See {log.name}."
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(url + health, trust_env=False).is_success

    with (
        (FOLDER / f"{Path(command[0]).name}.log").open("w") as log,
        subprocess.Popen(
            command, env={**os.environ, **variables}, stdout=log, stderr=log
        ) as process,
    ):
        try:
            until(is_up, 120)
            yield url
        finally:
            process.terminate()


@contextlib.contextmanager
def ollama(port=None, **variables):
    """It serves `smol`, which has no tools, and `smol-tools`."""
    command, port = program("ollama", "ollama"), port or unused_port()
    variables |= {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(FOLDER / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "HOME": str(FOLDER),
    }
    with serving([command, "serve"], port, "/api/version", **variables) as url:
        # With `top_k` at 1 the answers are the same each time.
        recipes = {
            "smol": "FROM .\nPARAMETER top_k 1\n",
            "smol-tools": f'FROM smol\nTEMPLATE """{OLLAMA_TEMPLATE}"""\n',
        }
        for name, recipe in recipes.items():
            if not _manifest(name).exists():
                (_weights() / "Modelfile").write_text(recipe)
                quantised = ["--quantize", "q8_0"] if name == "smol" else []
                subprocess.run(
                    [command, "create", name, *quantised],
                    cwd=_weights(),
                    env={**os.environ, **variables},
                    check=True,
                    capture_output=True,
                )
        yield url


def llama_cpp(*, tools, window=WINDOW):
    if not _manifest("smol").exists():
        # Ollama converts the weights to the format that llama.cpp reads.
        with ollama():
            pass
    layers = json.loads(_manifest("smol").read_text())["layers"]
    [digest] = [layer["digest"] for layer in layers if layer["mediaType"].endswith(".model")]
    port = unused_port()
    command = [
        program("llama.cpp", "llama-server"),
        "--offline",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += [
        "--model",
        FOLDER / "models" / "blobs" / digest.replace(":", "-"),
        "--alias",
        "smol",
    ]
    command += ["--ctx-size", str(window), "--temp", "0"]
    if tools:
        (template := FOLDER / "tools.jinja").write_text(JINJA_TEMPLATE)
        command += ["--chat-template-file", template]
    return serving(command, port, "/health")


def _manifest(name):
    return FOLDER / "models" / "manifests" / "registry.ollama.ai" / "library" / name / "latest"


def _weights():
    folder = FOLDER / "weights"
    snapshot_download(MODEL, allow_patterns=FILES, local_dir=folder)
    return folder
