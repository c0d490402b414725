import builtins
import contextlib
import os

import pytest
from hypothesis import settings

import dsh_aside_jupyter as dsh
from dsh_aside_jupyter.testing import ScriptedModel

from .support.hosts import Home
from .support.kernels import Kernel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Whatever the developer has set, no test may reach their Host, their home or a real provider.
for name in ("DSH_ASIDE_URL", "JPY_SESSION_NAME", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def scripted_model():
    models = [{"id": "tiny", "context_length": 8192}, {"id": "roomy", "context_length": 200_000}]
    with ScriptedModel(models=models) as model:
        yield model


@pytest.fixture
def model(scripted_model):
    default = scripted_model.default
    scripted_model.reset()
    yield scripted_model
    scripted_model.default = default


@pytest.fixture(scope="session", autouse=True)
def home(scripted_model, tmp_path_factory):
    """The home of the Host that most tests share."""
    with contextlib.closing(Home(tmp_path_factory.mktemp("dsh") / "home", scripted_model)) as home:
        os.environ.update(home.environment)
        for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
            os.environ[name] = str(tmp_path_factory.mktemp(name.lower()))
        yield home


@pytest.fixture
def own_home(model, tmp_path_factory, monkeypatch):
    """A new home, for a test that ends its Host or changes its settings."""
    with contextlib.closing(Home(tmp_path_factory.mktemp("dsh") / "home", model)) as home:
        monkeypatch.setenv("DSH_HOME", str(home.path))
        yield home


@pytest.fixture
def client(model):
    return dsh.connect()


@pytest.fixture
def session(client, tmp_path):
    return client.create_session(tmp_path)


@pytest.fixture
def typed(monkeypatch):
    """What the user types at each `input()`, and then Enter alone. It keeps the `prompts`."""

    class Typed(list):
        def __call__(self, prompt):
            self.prompts.append(prompt)
            return self.pop(0) if self else ""

    answers = Typed()
    answers.prompts = []
    monkeypatch.setattr(builtins, "input", answers)
    return answers


@pytest.fixture
def start_kernel(model, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(*arguments, load=True, **options):
            kernel = stack.enter_context(
                contextlib.closing(Kernel(tmp_path, *arguments, **options))
            )
            if load:
                kernel.run("%load_ext dsh_aside_jupyter\nimport dsh_aside_jupyter as dsh")
            return kernel

        yield start


@pytest.fixture
def kernel(start_kernel):
    return start_kernel()
