"""What kind of place a path is, for one chat."""

from __future__ import annotations

import os
import re
import tempfile
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from ..host.protocol import GuardedCall

# Both patterns are matched against the end of a path in lower case, from a slash.
_STORE_FILES = re.compile(
    r"""/(?:
        \.env[^/]* | [^/]+\.env | \.renviron
      | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]* | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)
      | [._]netrc | \.pgpass | pgpass\.conf | \.my(?:login)?\.cnf | \.odbc\.ini | \.htpasswd
      | \.pypirc | \.npmrc | \.git-credentials | \.vault-token | \.dockercfg | \.docker/config\.json
      | \.databrickscfg | \.s3cfg | \.boto | kubeconfig | rclone\.conf | \.dbt/profiles\.yml
      | kaggle\.json | huggingface/(?:token|stored_tokens) | [^/]+\.tf(?:state|vars)
      | (?:[^/]*[._-])?(?:credentials?|secrets?)(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt|db))?
      | (?:client_secret|[^/]*service[_-]?account)[^/]*\.json | [^/]*_?accesskeys\.csv
      | etc/g?shadow | proc/.+/environ
    )\Z""",
    re.VERBOSE,
)
_STORE_FOLDERS = re.compile(
    r"""/(?:
        \.(?:ssh|aws|azure|gnupg|kube|oci|snowsql|snowflake|kaggle|password-store|secrets)
      | \.config/(?:gcloud|gh|rclone) | run/secrets
    )(?:/|\Z)""",
    re.VERBOSE,
)
# These hold side questions and their answers, or what it takes to control a kernel or a server.
_JUPYTERS_OWN = re.compile(
    r"""/(?:
        jupyter/runtime(?:/.*)? | kernel-(?:\d+|[\da-f-]{36})\.json | (?:jp|nb)server-\d+[^/]*
      | jupyter_cookie_secret | profile_[^/]+/history[^/]*\.sqlite[^/]* | \.jupyter_ystore\.db[^/]*
    )\Z""",
    re.VERBOSE,
)
_SHELL_SPILLS = "dsh-subprocess-"


class Place(IntEnum):
    """From the freest to the strictest."""

    NEARBY = 0
    ELSEWHERE = 1
    SECRETS = 2
    OPEN_NOTEBOOK = 3
    PRIVATE = 4


class Places:
    def __init__(self, call: GuardedCall) -> None:
        self._call = call
        self._home = _real(call["home"])

    @cached_property
    def folder(self) -> Path:
        """Where the chat began, unless it has moved out of there with its notebook."""
        first, present = map(_real, self._call["folders"])
        return first if present.is_relative_to(first) else present

    def resolve(self, path: str) -> Path:
        """Links are followed before `..`, as DSH and the system do."""
        return _real(Path(self._call["cwd"], path))

    def of(self, path: str) -> Place:
        """A link is as strict as the stricter of its own name and its target."""
        real = self.resolve(path)
        names = [each.as_posix().lower() for each in (real, Path(self._call["cwd"], path))]
        is_in_home = real.is_relative_to(self._home) and not _is_under(real, self._lent)
        identities = {_identity(each) for each in (real, *real.parents)}
        if is_in_home or identities & self._private or any(map(_JUPYTERS_OWN.search, names)):
            return Place.PRIVATE
        if identities & self._open_notebook:
            return Place.OPEN_NOTEBOOK
        # A virtual environment is often called .env.
        is_store = any(map(_STORE_FILES.search, names)) and not real.is_dir()
        if is_store or any(map(_STORE_FOLDERS.search, names)):
            return Place.SECRETS
        return Place.NEARBY if _is_under(real, self._nearby) else Place.ELSEWHERE

    @cached_property
    def _open_notebook(self) -> set[object]:
        return {_identity(_real(path)) for path in self._call["hidden"]}

    @cached_property
    def _private(self) -> set[object]:
        paths = [*map(Path, self._call["private"]), self._home / ".credentials.yaml"]
        hosts_own = [self._home / name for name in ("jupyter", "sessions")]
        return {_identity(_real(path)) for path in (*paths, *hosts_own)}

    @cached_property
    def _lent(self) -> list[Path]:
        """What DSH tells a model to read, and may keep in its home."""
        agents = Path(os.environ.get("DSH_AGENTS_HOME") or Path.home() / ".agents")
        skills = [self._home / "skills", agents / "skills"]
        shell_spills = Path(tempfile.gettempdir()).glob(f"{_SHELL_SPILLS}*")
        # A skill is often a link to a folder that is kept elsewhere.
        linked = [skill for folder in skills for skill in folder.glob("*")]
        return [*map(_real, [*skills, *linked, *shell_spills]), *map(_real, self._call["spills"])]

    @cached_property
    def _nearby(self) -> list[Path]:
        above = (self.folder, *self.folder.parents)
        repository = next((each for each in above if _has_git(each)), self.folder)
        # A home that is under git for the sake of its dotfiles is not a project.
        project = self.folder if _real(Path.home()).is_relative_to(repository) else repository
        return [project, *self._lent, *map(_real, self._call["readable"])]


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _has_git(folder: Path) -> bool:
    # `Path.exists` raises in a folder that we may not enter.
    return os.access(folder / ".git", os.F_OK)


def _is_under(path: Path, folders: list[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _identity(path: Path) -> object:
    """The same for every name of a file: a hard link, or another case where case is ignored."""
    try:
        status = path.stat()
    except OSError:
        return path
    return status.st_dev, status.st_ino
