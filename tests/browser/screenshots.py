"""The README's images: real JupyterLab and the real Host, with scripted answers."""

import contextlib
import os
import tempfile
from pathlib import Path

from dsh_aside_jupyter.testing import Reasoning, ScriptedModel, ToolCall

from ..support.hosts import Home
from .lab import LOAD, Lab, Server, button, card, chat, chromium, drawer, expect, log, send

IMAGES = Path(__file__).parent.parent.parent / "docs" / "images"

DATA = """\
%xmode Minimal
import pandas as pd

prices = ["1,250.00", "310.50"]
orders = pd.DataFrame({"region": ["north", "south"], "price": prices})
orders"""
PLAN = r"""Weight each price by its units, so that one small order cannot skew a region:

$$\bar p = \frac{\sum_i u_i p_i}{\sum_i u_i}$$

```python
spent = (orders.units * orders.price).groupby(orders.region).sum()
spent / orders.groupby("region").units.sum()
```"""
SKEW = (
    "In a plain mean, an order of **1 unit** counts as much as one of **500**. A single odd price"
    " then moves the average far more than it moves your revenue."
)
FIX = """\
`price` holds **text**, such as `"1,250.00"`, and pandas cannot average strings. Convert it first:

```python
text = orders.price.str.replace(",", "")
orders["price"] = pd.to_numeric(text)
```"""


def inline(browser, server, model):
    lab = Lab(
        browser,
        server,
        server.write([f"{LOAD}\n%dsh", "%btw is a median safer here?"]),
        width=1180,
        height=920,
    )
    view = lab.run(0)
    model.reply(Reasoning("Check the columns first."), ToolCall("notebook_list_variables"))
    model.reply(PLAN)
    send(view, "How should I compare prices across regions?")
    expect(button(view, "Ask about the whole answer")).to_be_attached()
    lab.select(log(view), "one small order cannot skew a region")
    button(view, "Ask about this").click()
    chat(drawer(view), model, "How would it skew it?", SKEW)
    model.reply(
        "Against outliers, yes. But it ignores order size too, so it answers another question."
    )
    expect(card(lab.run(1))).to_contain_text("another question")
    return lab


def sidebar(browser, server, model):
    lab = Lab(
        browser, server, server.write([DATA, 'orders["price"].mean()']), width=1180, height=800
    )
    lab.command("apputils:change-theme", {"theme": "JupyterLab Dark"})
    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    lab.wait_for_kernel()
    lab.run(0, 1)
    chat(lab.open_sidebar(), model, "What is in orders?", "Two rows, with a region and a price.")
    lab.select(lab.cell(1).locator(".cm-content"), 'orders["price"]')
    button(lab.page, "Ask about this").click()
    chat(drawer(lab.sidebar), model, "Why can't I average this?", FIX)
    return lab


with (
    tempfile.TemporaryDirectory() as folder,
    ScriptedModel(title="Prices by region") as model,
    contextlib.closing(Home(Path(folder, "home"), model)) as home,
):
    os.environ.pop("DSH_ASIDE_URL", None)
    os.environ.update(home.environment)
    with chromium() as browser, contextlib.closing(Server(Path(folder))) as server:
        for name, stage in {"notebook": inline, "sidebar": sidebar}.items():
            lab = stage(browser, server, model)
            lab.page.mouse.move(0, 0)
            lab.page.wait_for_timeout(500)
            lab.page.screenshot(path=IMAGES / f"{name}.png")
            lab.close()
