"""Real JupyterLab or Notebook 7 in Chromium. The benchmarks and the screenshots use it too."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

from ..support import until
from ..support.kernels import OLDER_IPYKERNEL

LOAD = "%load_ext dsh_aside_jupyter"
# As VS Code and Colab would, offer the widget nothing of JupyterLab's.
WITHHOLD_KERNEL = (
    "import dsh_aside_jupyter.ipython.view as v; v.SurfaceView._has_bridge.get = lambda *_: False"
)
_ACTIVATE = "panel.content.activeCellIndex = arg; panel.content.deselectAll()"
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def chromium():
    """One browser profile, so that JupyterLab's code is cached from page to page."""
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as profile,
        playwright.chromium.launch_persistent_context(
            profile,
            executable_path=next(filter(None, found), None),
            permissions=["clipboard-read", "clipboard-write"],
            # With no GPU, Chromium would otherwise emulate one, at the cost of a core.
            args=["--disable-gpu", "--disable-software-rasterizer"],
        ) as browser,
    ):
        yield browser


class Server:
    def __init__(self, folder, *, base_url="/", python=sys.executable, extension=True, **variables):
        self.root = folder / "root"
        self.root.mkdir()
        self._names = itertools.count()
        self._data = folder / "data"
        for name, values in _SETTINGS.items():
            _write(
                folder / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings",
                values,
            )
        disabled = {"dsh-aside-jupyter": not extension}
        page = {"disabledExtensions": disabled, "buildCheck": False, "cacheFiles": True}
        _write(folder / "config/labconfig/page_config.json", page)
        extensions = {"ServerApp": {"jpserver_extensions": {"jupyter_lsp": False}}}
        _write(folder / "config/jupyter_server_config.json", extensions)
        self.python = python
        paths = filter(None, [str(OLDER_IPYKERNEL), os.environ.get("PYTHONPATH")])
        self.add_kernel("older", PYTHONPATH=os.pathsep.join(paths))
        self._log = (folder / "server.log").open("w")
        self._process = subprocess.Popen(
            [
                *(python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
                *("--port=0", "--expose-app-in-browser", "--IdentityProvider.token=test"),
                f"--ServerApp.base_url={base_url}",
                "--JupyterNotebookApp.expose_app_in_browser=True",
                "--LabApp.extension_manager=readonly",
            ],
            cwd=self.root,
            env={
                **os.environ,
                "JUPYTER_CONFIG_DIR": str(folder / "config"),
                "JUPYTER_DATA_DIR": str(self._data),
                **variables,
            },
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        info = until(
            lambda: [p for p in self._data.glob("runtime/jpserver-*.json") if p.stat().st_size], 60
        )
        self.url = json.loads(info[0].read_text())["url"]

    def add_kernel(self, name, argv=None, **variables):
        argv = argv or [str(self.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": name, "language": "python", "env": variables}
        _write(self._data / "kernels" / name / "kernel.json", spec)

    def write(self, cells, kernel="python3"):
        """A notebook in a folder of its own. Returns its path."""
        path = self.root / f"project{next(self._names)}" / "analysis.ipynb"
        path.parent.mkdir()
        made = [nbformat.v4.new_code_cell(c) if isinstance(c, str) else c for c in cells]
        metadata = {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=made, metadata=metadata), path)
        return path

    def close(self):
        self._process.terminate()
        self._process.wait(30)
        self._log.close()


def _write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


class Lab:
    """A page with one notebook open."""

    def __init__(self, browser, server, path, *, app="lab", width=1300, height=900, init=""):
        self.server, self.path = server, Path(path)
        self.page = browser.new_page()
        self.page.set_viewport_size({"width": width, "height": height})
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("dialog", lambda dialog: dialog.accept())
        if init:
            self.page.add_init_script(init)
        relative = self.path.relative_to(server.root).as_posix()
        route = f"lab/workspaces/{uuid.uuid4().hex}/tree" if app == "lab" else "notebooks"
        self.page.goto(f"{server.url}{route}/{relative}?token=test")
        self.wait_for_kernel()
        if app == "lab":
            self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def wait_for_kernel(self, status="idle"):
        self.page.wait_for_function(
            """status => window.jupyterapp?.shell.currentWidget?.context?.isReady
              && !document.querySelector('#jupyterlab-splash')
              && jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status == status""",
            arg=status,
        )

    def notebook(self, script, argument=None):
        """Evaluate `script`, in which `panel` is the notebook's panel and `arg` the argument."""
        function = f"async arg => {{ const panel = jupyterapp.shell.currentWidget; {script} }}"
        return self.page.evaluate(function, argument)

    def command(self, name, arguments=None):
        return self.notebook("await jupyterapp.commands.execute(...arg)", [name, arguments or {}])

    def cell(self, index):
        return self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Cell").nth(index)

    def activate(self, index):
        self.notebook(_ACTIVATE, index)

    def run(self, *indices, wait=True):
        for index in indices:
            # In one step, or a composer that is about to take the focus could activate its cell.
            run = f"{'await' * wait} jupyterapp.commands.execute('notebook:run-cell')"
            self.notebook(f"{_ACTIVATE}; {run}", index)
        return self.cell(indices[-1])

    def sources(self):
        return self.notebook("return panel.content.widgets.map(c => c.model.sharedModel.source)")

    def set_source(self, index, source):
        self.notebook(f"panel.content.widgets[{index}].model.sharedModel.source = arg", source)

    def restart_kernel(self):
        self.notebook("await panel.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def save(self):
        self.notebook("await panel.context.save()")
        return nbformat.read(self.path, 4)

    def reload(self, status="idle"):
        self.save()
        until(lambda: self.page.evaluate(_IS_LAYOUT_SAVED))
        self.page.reload()
        self.wait_for_kernel(status)

    def open_sidebar(self):
        self.page.get_by_role("tab", name="DSH").click()
        return self.sidebar

    @property
    def sidebar(self):
        return self.page.locator("#dsh-aside-sidebar")

    def select(self, within, text, occurrence=0):
        """Drag the mouse over `text`, as a user does."""
        within.scroll_into_view_if_needed()
        start, end = within.evaluate(_ENDS_OF_TEXT, [text, occurrence])
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def highlights(self, name="dsh-aside"):
        """The highlighted passages, each once however many views show it."""
        script = "name => [...CSS.highlights.get(name) ?? []].map(String)"
        return sorted(set(self.page.evaluate(script, name)))

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def close(self):
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.close()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def composer(within):
    return within.get_by_role("textbox", name="Message").first


def log(within):
    return within.get_by_role("log", name="Transcript").first


def drawer(within):
    return within.get_by_role("complementary", name="Aside", exact=True)


def card(within):
    return within.get_by_role("region", name="btw")


def side_panel(within):
    return within.get_by_role("complementary", name="Side thread")


def send(within, text):
    box = composer(within)
    box.fill(text)
    box.press("Enter")


def chat(within, model, text, answer):
    """One whole turn."""
    model.reply(answer, when=text)
    send(within, text)
    model.request(text)
    expect(composer(within)).to_have_value("")
    expect(button(within, "Stop")).to_have_count(0)


# JupyterLab saves it a moment after each change.
_IS_LAYOUT_SAVED = """async () => {
  const name = /workspaces\\/(\\w+)/.exec(location.pathname)[1];
  const { data } = await jupyterapp.serviceManager.workspaces.fetch(name);
  const layout = data["layout-restorer:data"];
  return layout && !layout.right.current == jupyterapp.shell.rightCollapsed;
}"""

_ENDS_OF_TEXT = """(root, [text, occurrence]) => {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const characters = [];
  let all = "";
  for (let node; (node = walker.nextNode()); all += node.data) {
    for (let at = 0; at < node.length; at++) characters.push([node, at]);
  }
  let start = -1;
  for (let n = 0; n <= occurrence; n++) start = all.indexOf(text, start + 1);
  const box = ([node, at]) => {
    const range = new Range();
    range.setStart(node, at);
    range.setEnd(node, at + 1);
    return range.getBoundingClientRect();
  };
  characters[start][0].parentElement.scrollIntoView({ block: "nearest" });
  const [first, last] = [box(characters[start]), box(characters[start + text.length - 1])];
  const middle = ({ top, height }) => top + height / 2;
  return [[first.left + 1, middle(first)], [last.right - 1, middle(last)]];
}"""
