import contextlib

import pytest

from .lab import LOAD, Lab, Server, chromium, composer, expect


@pytest.fixture(scope="package")
def browser():
    # Not for the session: while Playwright runs, its thread cannot run another event loop.
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(home, tmp_path_factory):
    """Behind a base URL, as JupyterHub serves it."""
    with contextlib.closing(
        Server(tmp_path_factory.mktemp("lab"), base_url="/user/name/")
    ) as server:
        yield server


@pytest.fixture(scope="session")
def server_without_extension(home, tmp_path_factory):
    with contextlib.closing(Server(tmp_path_factory.mktemp("lab"), extension=False)) as server:
        yield server


@pytest.fixture
def open_lab(browser, model, request):
    opened = []

    def open_lab(*cells, kernel="python3", on="server", **options):
        server = request.getfixturevalue(on)
        opened.append(Lab(browser, server, server.write(cells or [""], kernel), **options))
        return opened[-1]

    yield open_lab
    for lab in opened:
        errors = [error for error in lab.errors if "dsh-aside" in error or "blob:" in error]
        lab.close()
        assert not errors


@pytest.fixture
def lab(open_lab):
    """A notebook whose second cell shows the main chat."""
    lab = open_lab(LOAD, "%dsh", "")
    lab.chat = lab.run(0, 1)
    expect(composer(lab.chat)).to_be_visible()
    return lab
