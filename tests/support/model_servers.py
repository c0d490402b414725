"""Stand-ins for the model servers that people run, each with the endpoints of its own kind."""

import contextlib
import json

from dsh_aside_jupyter.host import loop
from dsh_aside_jupyter.models.servers import provider_at
from dsh_aside_jupyter.testing import Fail, Raw, ScriptedModel

NAME = "local"
#: What the model could take. A server mostly loads it with less.
TRAINED_WINDOW = 131_072


class Server(ScriptedModel):
    """An OpenAI-compatible server with one model, of which it lists only the window."""

    def __init__(self, window=32_768, *, vision=False, tools=True, reasons=False, **options):
        super().__init__(**options)
        self.window, self.vision, self.tools, self.reasons = window, vision, tools, reasons
        self.endpoints |= {"/v1/models": lambda _: {"data": [self.entry()]}, **self.own_endpoints()}
        self.check = self.refusal

    def entry(self):
        return {"id": NAME, "context_length": self.window}

    def own_endpoints(self):
        return {}

    def refusal(self, request):
        # The same count as the scripted model reports in its usage.
        needed = len(json.dumps(request.body)) // 4 + request.body.get("max_tokens", 0)
        if needed > self.window:
            words = f"This model's maximum context length is {self.window} tokens, not {needed}."
            return Fail(400, words, "context_length_exceeded")
        if request.tools and not self.tools:
            return Fail(400, f"{NAME} does not support tools")
        if "image_url" in request and not self.vision:
            return Fail(400, f"{NAME} is not a multimodal model")
        return None


class Ollama(Server):
    is_loaded = False

    def entry(self):
        return {"id": f"{NAME}:latest", "owned_by": "library"}

    def own_endpoints(self):
        able = {"completion": True, "vision": self.vision, "tools": self.tools}
        able["thinking"] = self.reasons
        return {
            "/api/version": lambda _: {"version": "0.24.0"},
            "/api/show": lambda _: {
                "capabilities": [name for name in able if able[name]],
                "model_info": {"llama.context_length": TRAINED_WINDOW},
            },
            "/api/generate": self.load,
            "/api/ps": lambda _: {
                "models": [{"name": f"{NAME}:latest", "context_length": self.window}]
                * self.is_loaded
            },
        }

    def load(self, _):
        self.is_loaded = True
        return {"done": True, "done_reason": "load"}


class LlamaCpp(Server):
    def entry(self):
        return {"id": NAME, "meta": {"n_ctx_train": TRAINED_WINDOW}}

    def own_endpoints(self):
        return {
            "/props": lambda _: {
                "build_info": "b7000",
                "default_generation_settings": {"n_ctx": self.window},
                "modalities": {"vision": self.vision},
                "chat_template": "{% if enable_thinking %}{% endif %}" * self.reasons,
                "chat_template_caps": {"supports_tools": self.tools},
            }
        }


class Vllm(Server):
    def entry(self):
        return {"id": NAME, "owned_by": "vllm", "max_model_len": self.window}

    def own_endpoints(self):
        return {
            "/version": lambda _: {"version": "0.11.0"},
            "/tokenize": lambda request: self.refusal(request) or {"count": 20},
        }


class LmStudio(Server):
    """It answers a path that it does not know with 200."""

    is_loaded = False

    def entry(self):
        return {"id": NAME, "owned_by": "organization_owner"}

    def own_endpoints(self):
        unknown = dict.fromkeys(
            ("/props", "/api/version", "/version"), lambda _: {"error": "Unexpected endpoint."}
        )
        return {
            **unknown,
            "/api/v1/models": lambda _: {"models": [self.described()]},
            "/api/v1/models/load": self.load,
        }

    def described(self):
        levels = {"reasoning": {"allowed_options": ["low", "medium", "high"]}}
        able = {"vision": self.vision, "trained_for_tool_use": self.tools}
        return {
            "key": NAME,
            "max_context_length": TRAINED_WINDOW,
            "loaded_instances": [{"config": {"context_length": self.window}}] * self.is_loaded,
            "capabilities": able | (levels if self.reasons else {}),
        }

    def load(self, _):
        self.is_loaded = True
        return {"status": "loaded"}


class OlderLmStudio(Server):
    def entry(self):
        return {"id": NAME}

    def own_endpoints(self):
        described = {
            "id": NAME,
            "type": "vlm" if self.vision else "llm",
            "max_context_length": TRAINED_WINDOW,
            "loaded_context_length": self.window,
        }
        return {"/api/v0/models": lambda _: {"data": [described]}}


def model_of(server, name=NAME):
    return f"{provider_at(server.url)}/{name}"


def ways_to_ask(session):
    return {
        "main": session.ask,
        "aside": session.aside().ask,
        "side": session.side().ask,
        "btw": session.btw,
    }


def notices(session):
    return [message.notice for message in session._conversation.transcript if message.notice]


def stream(*deltas, reason="stop", usage=None):
    """A Chat Completions stream of these deltas, as they are."""
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage})
    return Raw("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n")


class Servers:
    """The stand-ins of one test."""

    def __init__(self, client, folder, stack):
        self._client, self._folder, self._stack = client, folder, stack

    def start(self, server):
        self._stack.enter_context(server)
        self._stack.callback(self._forget, server)
        return server

    def add(self, server, **details):
        self._client.add_server(self.start(server).url, NAME, **details)
        return server

    def chat(self, server, name=NAME, **options):
        session = self._client.create_session(self._folder, **options)
        session.set_model(model_of(server, name))
        return session

    def facts(self, server, name=NAME):
        """The window, and whether the model sees images and has tools, as the Host has them."""
        models = self._client._host.models
        route = loop.run(models.resolve(model_of(server, name), None, None))
        facts = loop.run(models.facts(route))
        return facts["window"], facts["seesImages"], facts["hasTools"]

    def _forget(self, server):
        if any(name.startswith(model_of(server, "")) for name in self._client.models()):
            self._client.remove_server(server.url)


def serving(client, tmp_path):
    """The body of a `servers` fixture. The shared Host forgets each server after the test."""
    with contextlib.ExitStack() as stack:
        yield Servers(client, tmp_path, stack)
