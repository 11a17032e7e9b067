"""Where a configuration's store and audit log are."""

import os
from pathlib import Path
from typing import Any

from langchain_reach.config.load import Loaded
from langchain_reach.core.clock import Clock
from langchain_reach.core.secrets import Secrets
from langchain_reach.stores import open_store
from langchain_reach.stores.audit import AuditLog
from langchain_reach.stores.base import Store


def store_of(loaded: Loaded, given: Any, clock: Clock, secrets: Secrets) -> Store:
    """The keyword, else `REACH_STORE`, else the file. A mocked or replayed run does not reach out to a shared one."""
    given = given if given is not None else os.environ.get("REACH_STORE") or None
    location, folder = (loaded.settings.store, loaded.folder) if given is None else (given, Path.cwd())
    store = open_store(location, folder, clock, secrets)
    if store.shared and loaded.settings.mode in ("mock", "replay"):
        return open_store("memory://", folder, clock, secrets)
    return store


def audit_of(loaded: Loaded, store: Store, clock: Clock) -> AuditLog | None:
    """Beside a SQLite store, in `.reach/` with a shared one, and in memory with one in memory."""
    audit = loaded.settings.audit
    if audit is None:
        return None
    path: Path | None = None
    if audit.path:
        path = loaded.folder / audit.path
    elif beside := store.path:
        path = beside.with_name("audit.db" if beside.name == "store.db" else f"{beside.stem}-audit.db")
    elif store.shared:
        path = loaded.folder / ".reach" / "audit.db"
    return AuditLog(path, audit.days, clock)
