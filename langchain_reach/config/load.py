"""A file or a mapping, with its environment laid over it and its placeholders filled, as `Settings`."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_reach.config.documents import TooLarge, read_document
from langchain_reach.config.errors import validated
from langchain_reach.config.placeholders import fill
from langchain_reach.config.settings import Settings
from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.core.limits import Limits

_STATED_LIMIT = re.compile(rb"""document_bytes["']?\s*:\s*["']?([0-9][0-9_]{0,30})""")
_EDGE = 1 << 20

# Where a key with nothing after it is an empty section. Elsewhere null is a value, as in a request's body.
_POLICY: dict[str, Any] = {"bind": {}, "breaker": {}, "headers": {}, "query": {}, "args": {}}
_SECTIONS: dict[str, Any] = {
    "defaults": _POLICY,
    "audit": {},
    "limits": {},
    "serve": {},
    "policies": {"*": _POLICY},
    "targets": {"*": {**_POLICY, "tools": {"*": _POLICY}}},
}


@dataclass(frozen=True)
class Loaded:
    """A configuration, and where it came from."""

    settings: Settings
    folder: Path  # where relative paths start
    origin: str  # the start of an error's line
    env: str | None
    secrets: tuple[str, ...] = field(repr=False)


class _Root(Settings):
    environments: dict[str, dict[str, Any] | None] | None = None


def load(
    source: str | os.PathLike[str] | Mapping[str, Any], env: str | None = None, *, only: Collection[str] | None = None
) -> Loaded:
    """Read a configuration. `env`, or else REACH_ENV, chooses one of its `environments`.

    With `only`, the other top-level keys keep their defaults, and their variables are not needed.
    """
    if isinstance(source, Mapping):
        return _settle(source, Path.cwd(), "configuration:", env, only)
    if not isinstance(source, str | os.PathLike):
        raise ConfigError(f"a configuration is a path or a mapping, not {type(source).__name__}.")
    if "\n" in os.fspath(source):
        raise ConfigError("a configuration is a path or a mapping, not the text of a file.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises for an unknown user)
    folder, origin = path.absolute().parent, f"{path}:"
    try:
        return _settle(read_document(path, Limits().document_bytes, by_hand=True), folder, origin, env, only)
    except TooLarge:
        limit = _stated_limit(path)
        if limit <= Limits().document_bytes:
            raise
        loaded = _settle(read_document(path, limit, by_hand=True), folder, origin, env, only)
        if only is None and loaded.settings.limits.document_bytes <= Limits().document_bytes:  # it stood in a comment
            raise
        return loaded


def _stated_limit(path: Path) -> int:
    """The limit near either end of a file that is too large to be parsed without it."""
    if not path.is_file():
        return 0
    with path.open("rb") as file:
        head = file.read(_EDGE)
        file.seek(max(0, path.stat().st_size - _EDGE))
        return max((int(digits.replace(b"_", b"")) for digits in _STATED_LIMIT.findall(head + file.read())), default=0)


def _settle(data: Any, folder: Path, origin: str, env: str | None, only: Collection[str] | None) -> Loaded:
    if not isinstance(data, Mapping | None):
        raise ConfigError(f"{origin} expected a mapping with keys such as 'targets' and 'defaults'.")
    base = dict(data or {})
    unknown = {key: value for key, value in base.items() if key not in Settings.model_fields}
    environments = validated(_Root, unknown, origin).environments or {}
    base.pop("environments", None)
    for name, overlay in environments.items():
        strays = {key: value for key, value in (overlay or {}).items() if key not in Settings.model_fields}
        validated(Settings, strays, f"{origin} environments.{name}")
    chosen = env or os.environ.get("REACH_ENV") or None
    if chosen and chosen not in environments and (env or environments):
        near = did_you_mean(chosen, environments) or f" It has {', '.join(environments) or 'none'}."
        raise ConfigError(f"{origin} environments: no entry {chosen!r}{'' if env else ' (from REACH_ENV)'}.{near}")
    try:
        merged = _merge(_tidy(base, _SECTIONS), _tidy(environments.get(chosen or "") or {}, _SECTIONS))
        kept = {key: value for key, value in merged.items() if only is None or key in only}
        filled, secrets = fill(kept, os.environ, origin)
    except RecursionError:
        raise ConfigError(f"{origin} contains itself, or is nested too deeply.") from None
    return Loaded(validated(Settings, filled, origin), folder, origin, chosen, secrets)


def _tidy(node: Any, sections: Mapping[str, Any]) -> Any:
    """Without its empty sections. A named entry with nothing in it stays, as an empty mapping."""
    if not isinstance(node, Mapping):
        return node
    if "*" in sections:
        return {name: _tidy({} if entry is None else entry, sections["*"]) for name, entry in node.items()}
    return {
        key: _tidy(value, sections[key]) if key in sections else value
        for key, value in node.items()
        if value is not None or key not in sections
    }


def _merge(base: Any, overlay: Any, name: object = None) -> Any:
    if not (isinstance(base, Mapping) and isinstance(overlay, Mapping)):
        return overlay
    if name == "auth" and overlay.get("type", base.get("type")) != base.get("type"):
        return overlay  # another kind of credential shares no keys with the first
    return {**base, **{key: _merge(base.get(key), value, key) for key, value in overlay.items()}}
