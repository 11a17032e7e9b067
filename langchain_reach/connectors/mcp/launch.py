"""From `command`, `args`, `env` and `cwd` to what a process is started with."""

import os
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.credentials import secrets_in
from langchain_reach.connectors.mcp.settings import McpSettings
from langchain_reach.connectors.paths import path_of
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.secrets import is_secret_name

# What a program needs to run at all. The rest of the environment holds this application's credentials.
_INHERITED = (
    *("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"),
    *("APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
    *("PROGRAMDATA", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE", "WINDIR"),
)


@dataclass(frozen=True)
class Launch:
    """How to start a server. No shell is involved."""

    words: list[str] = field(repr=False)
    env: dict[str, str] = field(repr=False)
    cwd: Path

    @classmethod
    def of(cls, target: Target[McpSettings]) -> "Launch":
        """Check the keys, and register the credentials in them. Raises `ConfigError`."""
        settings = target.settings
        cwd = path_of(target, settings.cwd or ".")
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | settings.env
        for name, value in settings.env.items():
            if not name or "=" in name or "\0" in name:
                raise target.error("env", "a variable's name cannot be empty or hold an equals sign")
            if "{{caller." in value.replace(" ", ""):
                raise target.error(f"env.{name}", "all callers share one process, so it takes no {{caller.…}}")
        try:
            words = [*_split(settings.command or [], cwd), *settings.args]
        except ValueError as error:
            raise target.error("command", f"{error}. Give it as a list of words instead.") from None
        _register_secrets(target, words)
        return cls(words, env, cwd)

    def program(self) -> str:
        """The file to run. It may be installed later, so its absence is a `ToolFailure`."""
        name = self.words[0]
        if not self.cwd.is_dir():
            raise ToolFailure(ErrorKind.UNAVAILABLE, f"Cannot start {name}: cwd {self.cwd} is not a folder.")
        if Path(name).name != name:
            return str(self.cwd / os.path.expanduser(name))  # noqa: PTH111 (it does not raise for an unknown user)
        if found := shutil.which(name, path=self.env.get("PATH")):
            return os.path.abspath(found)  # noqa: PTH100 (a link, such as a venv's python, must stay one)
        raise ToolFailure(ErrorKind.UNAVAILABLE, f"Cannot start {name}: no such program was found on PATH.")


def _split(command: str | list[str], cwd: Path) -> list[str]:
    if isinstance(command, list):
        words = command
    elif os.path.isfile(cwd / command):  # noqa: PTH113 (it does not raise for a long name)
        words = [command]  # a path with spaces, as client configurations have it
    else:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    if not words or not words[0]:
        raise ValueError("It names no program")
    return words


def _register_secrets(target: Target[McpSettings], words: list[str]) -> None:
    named = list(target.settings.env.items())
    for before, word in zip(["", *words], words, strict=False):
        if before.startswith("--") and "=" not in before and not word.startswith("-"):
            named.append((before, word))
        named += [(word.partition(mark)[0], word.partition(mark)[2]) for mark in "=:" if "/" not in word[:2]]
        target.secrets.add_url(word)
    for name, value in named:
        target.secrets.add_url(value)
        if is_secret_name(name) and value.strip():
            for secret in (value.strip(), *secrets_in(value.strip())):
                target.secrets.add(secret)
