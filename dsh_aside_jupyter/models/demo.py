"""The offline demo: the real Host and the real interface, on the scripted model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..host.connection import Connection
from ..host.plugin import Plugin
from ..host.wire import Json, Route
from .discovery import Server
from .profiles import Abilities
from .servers import ServedModel, Servers
from .typed import WebAddress

if TYPE_CHECKING:
    from ..testing import Request, ScriptedModel, Step

DEMO = Route(provider="dsh-aside-demo", model="scripted-demo")

_LABEL = "**Scripted demo reply.** No model read your question."
_MAIN = r"""
A real answer streams in just like this, with *emphasis*, maths such as $\sigma^2 = \frac{1}{n}\sum_i (x_i - \mu)^2$, and code:

```python
monthly = sales.groupby("month")["revenue"].sum()
```

| To ask on the side | Do this | It lasts |
|---|---|---|
| an aside | select some of these words, and choose **Ask about this** | for good |
| a thread | run `%side` | until you close it |
| one answer | run `%btw why is that?` | until you press Esc |

None of the three disturbs this chat, and you can use them while an answer is still being written.
"""  # noqa: E501
_SIDE = (
    "A real model would now answer from the {count} messages that it was just sent: the main"
    " chat, the notebook and your question. The main chat will not see any of this."
)


class Demo:
    def __init__(self, connection: Connection, servers: Servers) -> None:
        self._servers = servers
        self._connection = connection
        self._model: ScriptedModel | None = None
        self._is_registered = False
        connection.notices.connect(self._on_notice)

    async def serve(self) -> bool:
        """Have the Host's demo provider point at this process, and say if it did not before."""
        if self._is_registered:
            return False
        if not self._model:
            from ..testing import ScriptedModel

            self._model = ScriptedModel(self._answer, title="Offline demo (scripted)")
        server = Server(Plugin(self._connection), WebAddress(f"{self._model.url}/v1"))
        model = ServedModel(DEMO, 1_000_000, False, Abilities(sees_images=True))
        await self._servers.declare(server, model, kind="", name="Offline demo")
        self._is_registered = True
        return True

    def _on_notice(self, notice: Json) -> None:
        # Another kernel may have pointed the provider at itself, and may end before we do.
        if notice["type"] == "ready" or notice.get("event") == "settings/document-updated":
            self._is_registered = False

    def _answer(self, request: Request) -> list[Step]:
        from ..testing import Text

        if self._model:
            self._model.reset()
        is_side = "<side-conversation>" in request.text
        body = _SIDE.format(count=len(request.messages)) if is_side else _MAIN.strip()
        return [Text(f"{_LABEL}\n\n{body}", chunk=4, delay=0.01 if is_side else 0.04)]
