"""Where the ledger, handles and shared limits are kept."""

import os
import re
from pathlib import Path

from langchain_reach.config.file_names import can_be_path
from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.core.secrets import Secrets
from langchain_reach.stores.base import Store

_REDIS = ("redis", "rediss", "unix")
_CHOICES = "Use a path, sqlite:///path, memory://, or a redis://, rediss:// or unix:// URL."
# A colon, other than a drive's, marks a mistyped address. As a folder, it would give each machine its own ledger.
_ADDRESS = re.compile(r"(?![A-Za-z]:[\\/])[^/\\]*:|.*://|(?:rediss?|memory|sqlite)//", re.IGNORECASE)


def open_store(location: str | os.PathLike[str] | Store | None, folder: Path, clock: Clock, secrets: Secrets) -> Store:
    """The store at a location, with relative paths starting at `folder`. Touches no disk or network."""
    if isinstance(location, Store):
        return location
    if location is None or isinstance(location, os.PathLike):
        return _sqlite(os.fspath(location or ".reach"), folder, clock)
    if not isinstance(location, str):
        raise ConfigError(f"store: expected text, not {type(location).__name__}. {_CHOICES}")
    location = location.strip()
    if not _ADDRESS.match(location):
        return _sqlite(location, folder, clock)

    secrets.add_url(location)
    scheme, slashes, rest = location.partition("://")
    scheme = scheme.lower()
    if slashes and scheme in _REDIS:
        return _redis(f"{scheme}://{rest}", secrets)
    if scheme == "sqlite" and rest.startswith("/") and not re.search(r"\?|^/:memory:", rest):
        return _sqlite(rest[1:], folder, clock)
    if scheme == "memory" and not rest:
        from langchain_reach.stores.memory import MemoryStore

        return MemoryStore(clock)
    # Only the scheme is repeated, since in a malformed address the password may stand anywhere.
    if slashes and re.fullmatch(r"[a-z][a-z0-9+]{0,30}", scheme) and scheme not in ("sqlite", "memory"):
        hint = did_you_mean(scheme, [*_REDIS, "sqlite", "memory"])
        raise ConfigError(f"store: {scheme}:// is not a kind of store.{hint} {_CHOICES}")
    raise ConfigError(f"store: the address is malformed. {_CHOICES}")


def _sqlite(name: str, folder: Path, clock: Clock) -> Store:
    from langchain_reach.stores.sqlite import SQLiteStore

    if not name or not can_be_path(name):
        raise ConfigError(f"store: {name!r} is not a path. {_CHOICES}")
    try:
        path = (folder / Path(name).expanduser()).absolute()
    except RuntimeError:
        raise ConfigError(f"store: the home folder in {name!r} is not known.") from None
    return SQLiteStore(path if path.suffix.lower() in (".db", ".sqlite", ".sqlite3") else path / "store.db", clock)


def _redis(url: str, secrets: Secrets) -> Store:
    try:
        import redis  # noqa: F401
    except ImportError:
        raise ConfigError("store: Redis needs an extra: pip install 'langchain-reach[redis]'") from None
    from langchain_reach.stores.redis import RedisStore

    return RedisStore(url, secrets)
