"""Targets from an MCP client's list of servers. No server is started, and no secret is copied."""

import re
import shlex
from pathlib import Path
from string import digits
from typing import Any

from langchain_reach.cli.starters.draft import Draft, identifier, literal
from langchain_reach.cli.starters.suspicion import follows_secret_flag, is_plain_setting, looks_secret
from langchain_reach.core.errors import ConfigError

# As clients write them: ${NAME}, ${env:NAME}, ${input:name} and ${NAME:-default}.
_REFERENCE = re.compile(r"\$\{(?:(?:env|input):)?([\w.-]+)(?::-([^{}]*))?\}")
_OWN = {"workspaceFolder": "PWD", "userHome": "HOME"}
_SCHEME = re.compile(r"(?i)(?:Bearer|Basic|Token) ")


def servers_in(data: Any) -> dict[str, Any] | None:
    if not isinstance(data, dict) or "openapi" in data or "swagger" in data:
        return None
    found = [data.get(key) for key in ("mcpServers", "servers")]
    return next((each for each in found if isinstance(each, dict)), None) or servers_in(data.get("mcp"))


def add_servers(draft: Draft, servers: dict[str, Any], origin: Path) -> None:
    for label, server in servers.items():
        if not isinstance(server, dict):
            raise ConfigError(f"{origin}: the server {label} is not a mapping.")
        if server.get("disabled") is True or server.get("type") == "sse":
            why = "it is disabled" if server.get("disabled") else "the SSE transport of 2024 is not supported"
            draft.notes.append(f"Left out {label}: {why}.")
            continue
        name = identifier(label).lower() or "server"
        while name in draft.targets or name in ("reach", "functions"):
            name += "_mcp"
        draft.targets[name] = _Server(draft, name, server, f"{origin}: {label}").keys()
    if not draft.targets:
        raise ConfigError(" ".join([f"{origin} lists no server that can be used.", *draft.notes]))
    for name, keys in draft.targets.items() if len(draft.targets) > 1 else ():
        keys["prefix"] = f"{name}_"  # two servers may have a tool of one name


class _Server:
    def __init__(self, draft: Draft, name: str, server: dict[str, Any], origin: str) -> None:
        self._draft, self._name, self._server, self._origin = draft, name, server, origin
        self._hidden: list[str] = []

    def keys(self) -> dict[str, Any]:
        server = self._server
        if url := server.get("url") or server.get("serverUrl") or server.get("httpUrl"):
            headers = self._settings("headers", f"{self._name}_")
            keys = {"endpoint": self._word(self._text(url, "url"), "url", "url"), "headers": headers}
        elif server.get("command"):
            env, words = self._settings("env", ""), self._words()
            keys = {"command": words, "env": env}
            if server.get("cwd"):
                keys["cwd"] = self._word(self._text(server["cwd"], "cwd"), "cwd", "cwd")
        else:
            raise ConfigError(f"{self._origin} has neither a command nor a url.")
        if server.get("envFile"):
            self._draft.notes.append(f"{self._name}: envFile is not read. List its variables under env.")
        return {"protocol": "mcp", **{key: value for key, value in keys.items() if value}}

    def _settings(self, key: str, prefix: str) -> dict[str, str]:
        given, made = self._server.get(key) or {}, {}
        if not isinstance(given, dict):
            raise ConfigError(f"{self._origin}: {key} is not a mapping.")
        for name, raw in given.items():
            value = self._text(raw, f"{key}.{name}")
            scheme = found[0] if (found := _SCHEME.match(value)) else ""
            rest = value.removeprefix(scheme)
            if is_plain_setting(name, value) or _REFERENCE.fullmatch(rest):
                made[name] = self._kept(value)
            else:
                made[name] = scheme + self._hide(rest, prefix + name, f"{key}.{name}")
        return made

    def _words(self) -> list[str]:
        command, args = self._text(self._server["command"], "command"), self._server.get("args") or []
        if not isinstance(args, list):
            raise ConfigError(f"{self._origin}: args is not a list.")
        try:
            is_program = "\\" in command or Path(command).is_file() or (args and " -" not in command)
            words = [command] if is_program else shlex.split(command)
        except (ValueError, OSError):
            raise ConfigError(f"{self._origin}: command cannot be split into words.") from None
        words += [self._text(word, "args") for word in args]
        return [self._argument(*pair, index) for index, pair in enumerate(zip(["", *words], words, strict=False))]

    def _argument(self, before: str, word: str, index: int) -> str:
        place, name = f"word {index + 1} of the command", f"secret_{index}"
        flag, equals, value = word.partition("=")
        if follows_secret_flag(before, word) or (" " in word and " -" in f" {word}"):  # the latter is a shell's line
            return self._kept(word) if _REFERENCE.fullmatch(word) else self._hide(word, f"{self._name}_{name}", place)
        is_pair = equals and re.fullmatch(r"--?[a-z-]{1,30}|[A-Z_]{1,40}", flag)
        if is_pair and (looks_secret(word) or not (flag.startswith("-") or is_plain_setting(flag, value))):
            hidden = (
                self._kept(value) if _REFERENCE.fullmatch(value) else self._hide(value, f"{self._name}_{flag}", flag)
            )
            return f"{flag}={hidden}"
        return self._word(word, name, place)

    def _word(self, word: str, name: str, place: str) -> str:
        """What is left beside its references decides, as in postgres://me:${PASSWORD}@host."""
        bare = _REFERENCE.sub("", word)
        if looks_secret(bare) or any(secret in word for secret in self._hidden):
            return self._hide(word, f"{self._name}_{name}", place)
        return self._kept(word)

    def _hide(self, value: str, name: str, place: str) -> str:
        self._hidden += [value] if len(value) >= 6 else []
        return self._draft.variable(name, value, f"{place} of {self._name}")

    def _kept(self, text: str) -> str:
        """A reference keeps its name and loses its default, which may be the secret."""
        parts = _REFERENCE.split(text)
        made = literal(parts[0])
        for name, after in zip(parts[1::3], parts[3::3], strict=True):
            is_legal = name.isascii() and name.isidentifier()
            own = _OWN.get(name) or (name if is_legal else identifier(f"{self._name} {name}").lstrip(digits).upper())
            self._draft.variables.setdefault(own, f"as {self._name} had it")
            made += f"${{{own}}}{literal(after)}"
        return made

    def _text(self, value: Any, key: str) -> str:
        if value is None or isinstance(value, dict | list):
            raise ConfigError(f"{self._origin}: {key} must be text.")
        return str(value).lower() if isinstance(value, bool) else str(value)
