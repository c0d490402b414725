"""What we know of DSH's tools. One that is not named here is unknown, and asks."""

from __future__ import annotations

from pathlib import Path

from ..errors import InputError
from ..host.protocol import Json

#: DSH's smallest preset has this one tool in place of `read`, `write` and `edit`.
EDITOR = "str_replace_editor"
SEARCHES = ("glob", "grep")
READERS = ("read", "read_image", *SEARCHES)
WRITERS = ("write", "edit", EDITOR)
SHELLS = ("bash", "pwsh")
RUNS_CODE = (*SHELLS, "run_code", "workflow")
WEB = ("web_search", "web_fetch")
OUTLASTING = (
    *("subagent", "subagent_fork", "send_message"),
    *("create_goal", "update_goal", "schedule_create", "schedule_update"),
)
_HARMLESS = (
    *("ask_user_question", "exit_plan_mode", "present", "skill", "structured_output", "todo_write"),
    *("get_goal", "job_list", "job_output", "list_agents", "list_subagent_models", "schedule_list"),
    *("interrupt_agent", "job_kill", "schedule_delete"),
)


def reads(name: str, arguments: Json) -> bool:
    return name in READERS or (name == EDITOR and arguments.get("command") == "view")


def is_harmless(name: str, arguments: Json, actor: str) -> bool:
    """Whether the call only talks to the user, looks at the agent's own work, or ends some."""
    ends_goal = name == "update_goal" and arguments.get("action") in (
        "complete",
        "blocked",
        "pause",
    )
    reports_back = name == "send_message" and actor == "subagent"
    return name in _HARMLESS or ends_goal or reports_back


def is_notebook(path: Path) -> bool:
    """Copies such as `a.ipynb.bak` hold side questions too."""
    return ".ipynb" in (suffix.lower().rstrip("~") for suffix in path.suffixes)


def path_argument(name: str, arguments: Json) -> str:
    if name in SEARCHES and arguments.get("path") is None:
        return "."
    return text_argument(name, arguments, "path" if name in (*SEARCHES, EDITOR) else "file_path")


def text_argument(name: str, arguments: Json, key: str) -> str:
    if not isinstance(value := arguments.get(key), str):
        raise InputError(f"{name} needs {key}, as a string.")
    return value
