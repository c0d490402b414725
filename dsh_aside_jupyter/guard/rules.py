"""What runs unasked, what asks, and what is refused. docs/configuration.md has the table."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..host.protocol import GuardedCall, Json, Mode, Outcome, Verdict
from ..probe.masking import MASK, MaskedSecretError
from . import tools
from .changes import Change, plan_change
from .known import masker_for
from .places import Place, Places

_OFF_LIMITS = {
    Place.OPEN_NOTEBOOK: "This is the open notebook, which file tools may neither read nor change."
    " Use notebook_list_cells, notebook_read_cell and the other notebook tools.",
    Place.PRIVATE: "This is private to DSH or Jupyter, and no file tool may open it.",
}
_HAS_MASK = (
    f"{MASK} stands for a secret, and this call could write it over the real value. Change a"
    " file with edit, which keeps its secrets."
)


class _Refused(Exception):
    pass


@dataclass(frozen=True)
class _Need:
    """What the user would have to allow."""

    reason: str
    #: The calls that the same answer can cover for the rest of the turn.
    scope: str


def judge(call: GuardedCall) -> Verdict:
    judgement = _Judgement(call)
    try:
        need = judgement.need()
        if need and call["actor"] != "chat":
            asker = "a subagent" if call["actor"] == "subagent" else "a side conversation"
            raise _Refused(f"{need.reason} That needs approval, which {asker} cannot ask for.")
    except (_Refused, MaskedSecretError) as refusal:
        return judgement.verdict("refuse", f"Refused: {refusal}")
    except InputError as error:
        return judgement.verdict("fail", str(error))
    return judgement.verdict("ask", need.reason, need.scope) if need else judgement.verdict("run")


class _Judgement:
    def __init__(self, call: GuardedCall) -> None:
        self._call = call
        self._name, self._mode = call["name"], call["mode"]
        self._places = Places(call)
        self._arguments: Json = call["arguments"]
        self._sandbox: Mode = call["mode"]
        self._change: Change | None = None

    def verdict(self, kind: Outcome, reason: str = "", scope: str = "") -> Verdict:
        change = self._change if kind == "ask" else None
        return {
            "kind": kind,
            "reason": reason,
            "scope": scope,
            "before": change.before if change else None,
            "after": change.after if change else None,
            "arguments": self._arguments,
            "sandbox": {"mode": self._sandbox, "workspaceRoot": str(self._places.folder)},
        }

    def need(self) -> _Need | None:
        call, name = self._call, self._name
        if call["actor"] == "side" and name not in call["allow"]:
            raise _Refused(f"{name} does not run in a read-only side conversation.")
        if not isinstance(self._arguments, dict):
            raise InputError(f"The arguments of {name} must be a JSON object.")
        if name in call["notebookTools"]:
            if not call["seesNotebook"]:
                raise _Refused("the user asked this without the notebook. Answer without it.")
            # The notebook asks for itself, since it alone knows what a change would do.
            return None
        if tools.reads(name, self._arguments):
            return self._to_read()
        if name in tools.WRITERS:
            return self._to_write()
        if name in tools.RUNS_CODE:
            return self._to_run()
        if name in tools.WEB:
            return self._to_use_web()
        if name == "working_directory":
            return self._to_move()
        return self._for_other_tool()

    def _to_read(self) -> _Need | None:
        path, place = self._target()
        if self._name == "read" and tools.is_notebook(path):
            # The lines that were asked for are those of the cells, which the file does not have.
            self._arguments = {**self._arguments, "offset": 1, "limit": 1}
        if place is Place.SECRETS:
            named = self._name_of(path)
            reason = f"Read {named}, a store of secrets. Those that we recognise are masked."
            return _Need(reason, f"reading {named}")
        if place is Place.ELSEWHERE and self._mode != "danger-full-access":
            folder = path if path.is_dir() else path.parent
            return _Need(f"Read {path}, outside the chat's folder.", f"reading in {folder}")
        return None

    def _to_write(self) -> _Need | None:
        path, place = self._target()
        self._drop_escalation()
        masker = masker_for(self._call, self._places.folder)
        self._change = plan_change(self._name, self._arguments, path, masker)
        self._arguments = self._change.arguments
        is_inside = path.is_relative_to(self._places.folder)
        self._sandbox = "workspace-write" if is_inside else "danger-full-access"
        verb, named = "Change" if path.exists() else "Create", self._name_of(path)
        # An edit tells the model what the file holds, so it asks as a read of that file does.
        if place is Place.SECRETS and path.exists():
            return _Need(f"{verb} {named}, a store of secrets.", f"changing {named}")
        if not is_inside and self._mode != "danger-full-access":
            return _Need(f"{verb} {path}, outside the chat's folder.", f"changing {path}")
        if self._mode == "read-only":
            return _Need(f"{verb} {named}.", "changing any file in the chat's folder")
        return None

    def _to_run(self) -> _Need | None:
        self._refuse_mask()
        wants_all = self._arguments.get("sandbox_permissions") == "danger-full-access"
        self._drop_escalation()
        if self._name in tools.SHELLS:
            command = tools.text_argument(self._name, self._arguments, "command")
            # DSH would turn the call down for the lack of it, after the user had approved it.
            self._arguments = {"description": command[:80], **self._arguments}
        # Only the doctor's check allows a side conversation a command, and that stays read-only.
        if self._mode == "danger-full-access" or self._call["actor"] == "side":
            return None
        outlasts = bool(self._arguments.get("run_in_background"))
        self._sandbox = "danger-full-access" if wants_all else "workspace-write"
        if self._mode == "workspace-write" and not (wants_all or outlasts):
            return None
        where = "anywhere" if wants_all else "in the chat's folder"
        later = ", and goes on after the turn" if outlasts else ""
        return _Need(
            f"This can read any file, change files {where} and reach the network{later}.",
            f"any {self._name} call that can change files {where}{later}",
        )

    def _to_use_web(self) -> _Need | None:
        if self._name == "web_search" and not self._call["canSearch"]:
            raise _Refused("web search goes to DeepSeek, and this chat's model is not there.")
        if self._mode != "read-only" or self._call["actor"] == "side":
            return None
        return _Need("This reaches the network.", f"any {self._name} call")

    def _to_move(self) -> _Need | None:
        if self._arguments.get("cd") is None or self._mode == "danger-full-access":
            return None
        path = self._places.resolve(tools.text_argument(self._name, self._arguments, "cd"))
        if path.is_relative_to(self._places.folder):
            return None
        return _Need(f"Make {path} the chat's folder, where tools work unasked.", "")

    def _for_other_tool(self) -> _Need | None:
        if tools.is_harmless(self._name, self._arguments, self._call["actor"]):
            return None
        outlasts = self._name in tools.OUTLASTING
        if not outlasts:
            self._refuse_mask()
        if self._mode == "danger-full-access":
            return None
        reason = (
            "This starts work that goes on after the turn."
            if outlasts
            else "We do not know this tool, so it may change or send anything."
        )
        return _Need(reason, f"any {self._name} call")

    def _target(self) -> tuple[Path, Place]:
        given = tools.path_argument(self._name, self._arguments)
        place = self._places.of(given)
        if place in _OFF_LIMITS:
            raise _Refused(_OFF_LIMITS[place])
        return self._places.resolve(given), place

    def _name_of(self, path: Path) -> Path:
        folder = self._places.folder
        return path.relative_to(folder) if path.is_relative_to(folder) else path

    def _drop_escalation(self) -> None:
        """We widen the sandbox ourselves. With these, DSH would ask a second time."""
        dropped = ("sandbox_permissions", "justification")
        self._arguments = {k: v for k, v in self._arguments.items() if k not in dropped}

    def _refuse_mask(self) -> None:
        if MASK in str(self._arguments):
            raise _Refused(_HAS_MASK)
