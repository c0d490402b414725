"""The child process: one JSON request on each line of stdin, and its reply on stdout."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..errors import InputError
from ..host.protocol import Json
from .results import screen
from .rules import judge

_OPERATIONS: dict[str, Callable[..., Any]] = {"judge": judge, "screen": screen}
_writing = threading.Lock()


def main() -> None:
    # Threads, so that one chat's long search does not hold up the calls of another.
    with ThreadPoolExecutor() as pool:
        for line in sys.stdin.buffer:
            pool.submit(_answer, json.loads(line))


def _answer(request: Json) -> None:
    try:
        reply = {"value": _OPERATIONS[request["operation"]](**request["body"])}
    except InputError as error:
        reply = {"error": str(error)}
    except Exception as error:
        # The message could quote the very text that was to be masked.
        reply = {"error": f"The guard failed with {type(error).__name__}."}
    with _writing:
        print(json.dumps({"id": request["id"], **reply}), flush=True)
