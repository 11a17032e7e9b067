"""From `--config`, `--env` and `--app` to a `Reach`, or to only its records."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from langchain_reach.cli import terminal
from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.core.secrets import Secrets

if TYPE_CHECKING:
    from langchain_reach import Reach
    from langchain_reach.config.load import Loaded
    from langchain_reach.pipeline.assembly import Assembly
    from langchain_reach.stores.audit import AuditLog
    from langchain_reach.stores.base import Store

DEFAULT = Path("reach.yaml")


def parts_of(reach: "Reach") -> "Assembly":
    """The command line looks deeper than the public interface does."""
    return reach._parts


def unloaded(reach: "Reach") -> dict[str, str]:
    """The targets whose tools could not be listed, with the cause."""
    return {key: system.problem for key, system in parts_of(reach).catalog.systems.items() if system.problem}


@dataclass(frozen=True)
class Source:
    config: Path | None
    env: str | None
    app: str | None

    @contextmanager
    def reach(self) -> Iterator["Reach"]:
        if not (self.app or self.config or DEFAULT.exists()):
            raise ConfigError("There is no reach.yaml here. Write one with `reach init`, or give --config or --app.")
        with terminal.progress("Loading the tools"):
            from langchain_reach import Reach

            reach = _imported(self.app) if self.app else Reach.from_config(self.config or DEFAULT, env=self.env)
        with reach:
            reach.gateway.check_names()
            yield reach

    @contextmanager
    def store(self) -> Iterator["Store"]:
        """No target is loaded or contacted, and none of their variables is needed."""
        if self.app:
            with self.reach() as reach:
                yield _lasting(parts_of(reach).services.store)
        else:
            with closing(_store_of(self._load("store"))) as store:
                yield _lasting(store)

    @contextmanager
    def audit(self) -> Iterator["AuditLog"]:
        """As for `store`."""
        if self.app:
            with self.reach() as reach:
                yield _on_disk(parts_of(reach).services.audit)
            return
        try:
            log = _audit_of(self._load("store", "audit"))
        except ConfigError:
            # A shared store's password may be missing too, and its log is then in the usual place.
            log = _audit_of(self._load("audit"))
            if not (log and log.path and log.path.exists()):
                raise
            terminal.note(f"The store setting cannot be used, so this is from {log.path}.")
        with closing(_on_disk(log)) as opened:
            yield opened

    def _load(self, *keys: str) -> "Loaded":
        from langchain_reach.config.load import load

        if self.config or DEFAULT.exists():
            return load(self.config or DEFAULT, self.env, only=keys)
        return load({})


def _store_of(loaded: "Loaded") -> "Store":
    from langchain_reach.core.clock import Clock
    from langchain_reach.stores.locations import store_of

    return store_of(loaded, None, Clock(), Secrets())


def _audit_of(loaded: "Loaded") -> "AuditLog | None":
    from langchain_reach.core.clock import Clock
    from langchain_reach.stores.locations import audit_of

    with closing(_store_of(loaded)) as store:
        return audit_of(loaded, store, Clock())


def is_lasting(store: "Store") -> bool:
    return store.shared or store.path is not None


def _lasting(store: "Store") -> "Store":
    if not is_lasting(store):
        raise ConfigError("The store is memory://, so only the process that made a write knows of it.")
    return store


def _on_disk(log: "AuditLog | None") -> "AuditLog":
    if log is None:
        raise ConfigError("There is no audit log: audit is switched off.")
    if log.path is None:
        raise ConfigError("The store is memory://, so the audit log ends with its process. Set audit: to a path.")
    return log


def _imported(app: str) -> "Reach":
    from langchain_reach import Reach

    place, _, name = app.rpartition(":") if ":" in app else (app, "", "reach")
    folder, module_name = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    sys.path.insert(0, str(folder.absolute()))
    try:
        with redirect_stdout(sys.stderr):  # what it prints is no part of the result
            module = import_module(module_name)
            found = getattr(module, name, None)
            made = found() if callable(found) else found
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder.absolute())]
        where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        cause = Secrets(os.environ).clean_error(f"{type(error).__name__}: {error}")
        raise ConfigError(f"--app {app}: {cause}{where}") from None
    if not isinstance(made, Reach):
        others = [key for key, value in vars(module).items() if isinstance(value, Reach)]
        hint = did_you_mean(name, others) or (f" It has {', '.join(others)}." if others else "")
        raise ConfigError(f"--app {app}: {name} in {place} is not a Reach, or a function that returns one.{hint}")
    return made
