"""`${NAME}` and `${NAME:-default}` in the string values of a configuration."""

import re
from collections.abc import Mapping
from typing import Any

from langchain_reach.config.errors import Keys, bounded, dotted, where
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.secrets import is_secret_name

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*+)(?::-(?P<default>[^{}]*+))?\})?")
_MALFORMED = "malformed placeholder. Write ${NAME} or ${NAME:-default}, with no braces inside, or $${ for a literal ${."


def fill(data: Any, variables: Mapping[str, str], origin: str) -> tuple[Any, tuple[str, ...]]:
    """A copy of the data with its placeholders filled, and the values among them that are credentials.

    As in a shell, a default also stands in for an empty variable. What is filled in is never searched again.
    """
    missing: dict[str, Keys] = {}
    malformed: dict[Keys, None] = {}
    secrets: dict[str, None] = {}
    copies: dict[int, tuple[Any, Any]] = {}  # what YAML aliases share is filled once

    def replace(match: re.Match[str], keys: Keys) -> str:
        name, default = match["name"], match["default"]
        if match[0] == "$${":
            return "${"
        if name is None:
            malformed[keys] = None
            return ""
        value = variables.get(name) if default is None else variables.get(name) or default
        if value is None:
            missing.setdefault(name, keys)
        elif len(value) >= 8 and is_secret_name(name):
            secrets[value] = None
        return value or ""

    def walk(node: Any, keys: Keys) -> Any:
        if isinstance(node, str):
            return _PLACEHOLDER.sub(lambda match: replace(match, keys), node) if "${" in node else node
        if not isinstance(node, Mapping) and type(node) not in (list, tuple):
            return node
        if id(node) not in copies:
            if isinstance(node, Mapping):
                copy: Any = {key: walk(item, (*keys, key)) for key, item in node.items()}
            else:
                copy = type(node)([walk(item, (*keys, index)) for index, item in enumerate(node)])
            copies[id(node)] = node, copy
        return copies[id(node)][1]

    filled = walk(data, ())
    lines = bounded([f"{where(origin, keys)} {_MALFORMED}" for keys in malformed])
    if missing:
        names = ", ".join(f"{name} (at {dotted(keys)})" for name, keys in missing.items())
        lines.append(f"{origin} not set in the environment: {names}. Set each, or write ${{NAME:-default}}.")
    if lines:
        raise ConfigError("\n".join(lines))
    return filled, tuple(secrets)
