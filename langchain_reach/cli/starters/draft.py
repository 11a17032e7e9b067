"""A configuration that is being written."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from langchain_reach.cli.terminal import safe
from langchain_reach.core.errors import ReachError


def identifier(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")


def literal(text: str) -> str:
    """Text that loading will not search for variables."""
    return text.replace("${", "$${")


@dataclass
class Draft:
    """`variables` says what each one that the file needs stands for. `hints` are keys to offer in comments."""

    targets: dict[str, dict[str, Any]] = field(default_factory=dict)
    hints: dict[str, dict[str, Any]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _values: dict[str, str] = field(default_factory=dict, repr=False)

    def variable(self, name: str, value: str, meaning: str) -> str:
        """A placeholder to write in place of a value. Different values never share one."""
        base = identifier(name).upper()
        base = chosen = base if base[:1].isalpha() else f"VAR_{base}"
        for number in range(2, 10_000):
            if self._values.setdefault(chosen, value) == value:
                self.variables.setdefault(chosen, meaning)
                return f"${{{chosen}}}"
            chosen = f"{base}_{number}"
        raise ReachError(f"Too many different values are named {base}.")

    def text(self) -> str:
        lines = ["# Next: reach check, reach doctor, reach tools."]
        lines += [f"# Set {name}: {_quoted(meaning)[1:-1]}" for name, meaning in self.variables.items()]
        lines.append("targets:")
        for name, keys in self.targets.items():
            lines.append(f"  {_key(name)}:")
            lines += [f"    {key}: {_flow(value)}" for key, value in keys.items()]
            lines += [f"    # {key}: {_flow(value)}" for key, value in self.hints.get(name, {}).items()]
        return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    quoted: str = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**31)
    return safe(quoted.strip())


def _flow(value: Any) -> str:
    """All text is quoted, so that no reader of YAML takes any for a number, a switch or a comment."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {_flow(member)}" for key, member in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _quoted(value)


def _key(name: str) -> str:
    return name if re.fullmatch(r"(?!(?:true|false|null)$)[a-z][a-z0-9_-]*", name, re.IGNORECASE) else _quoted(name)
