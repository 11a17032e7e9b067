"""Putting a pipeline together, and looking after it."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from langchain_reach.config.load import Loaded, load
from langchain_reach.config.options import with_options
from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import ConfigError, did_you_mean, require
from langchain_reach.core.selection import Selection
from langchain_reach.core.shared import Shared
from langchain_reach.pipeline.catalog.catalog import Catalog
from langchain_reach.pipeline.catalog.functions import function_systems, refuse_twins
from langchain_reach.pipeline.chain import chain_of
from langchain_reach.pipeline.engine import Engine
from langchain_reach.pipeline.pretend.recording import Line, target_line
from langchain_reach.pipeline.services import Services
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import dumps

_FIXED = ("store", "audit", "mode", "recording")


class Assembly(Shared):
    def __init__(
        self, source: Any, env: str | None, options: Mapping[str, Any], store: Any, clock: Clock, embeddings: Any
    ) -> None:
        require("env=", env, str | None, "the name of an environment")
        require("clock=", clock, Clock, "a Clock, such as ManualClock()")
        if not (embeddings is None or hasattr(embeddings, "embed_documents")):
            raise ConfigError(f"embeddings= takes a LangChain Embeddings object, not {type(embeddings).__name__}.")
        self._source, self._env, self._options = source, env, options
        loaded = self._load()
        if isinstance(source, str | os.PathLike):
            self._source = loaded.folder / Path(source).name  # the working directory may change before a reload
        self.services = Services(loaded, store, clock)
        self.catalog = Catalog(loaded, self.services)
        self.services.modes.targets = partial(_remote_tools, self.catalog)
        self.engine = Engine(self.catalog, self.services, embeddings)

    def add(self, things: Any, name: str | None, keys: Mapping[str, Any]) -> None:
        systems = function_systems(things, name, keys, self.services)
        refuse_twins(systems, self.catalog.systems)
        self.catalog.add(systems)

    def switch(self, name: str, *, on: bool) -> None:
        require("enable()" if on else "disable()", name, str, "the name of a tool or target")
        specs = self.engine.specs(Selection(name))
        if not specs:
            near = did_you_mean(name, [*self.catalog.registry.by_name, *self.engine.targets()])
            raise ConfigError(f"There is no tool or target named {name!r}.{near}")
        self.services.switches.update({spec.declared_name: on for spec in specs})

    def reload(self) -> None:
        loaded, old = self._load(), self.catalog.loaded
        if loaded.env != old.env or any(getattr(loaded.settings, key) != getattr(old.settings, key) for key in _FIXED):
            raise ConfigError(f"{loaded.origin} {', '.join(_FIXED)} and the environment change only at a restart.")
        self.catalog.load(loaded)
        self.services.limits = self.services.handles.limits = loaded.settings.limits

    def warm(self) -> None:
        self.engine.check_names()
        for tool in list(self.catalog.registry.tools.values()):
            chain_of(tool)
            tool.system.probes.keep_up()

    def log(self, **filters: Any) -> Iterator[dict[str, Any]]:
        if self.services.audit is None:
            raise ConfigError("There is no audit log: audit is switched off.")
        require("limit=", filters.get("limit"), int | None, "a whole number")
        require("since=", filters.get("since"), int | float | None, "seconds since the epoch")
        for name in filters.keys() - {"limit", "since", "newest_first"}:
            require(f"{name}=", filters[name], str | int | None, "text")
        return self.services.audit.find(**filters)

    def export_log(self, path: Path, **filters: Any) -> int:
        records, count = self.log(newest_first=False, **filters), 0
        with path.open("w", encoding="utf-8") as file:
            for record in records:
                file.write(dumps(record) + "\n")
                count += 1
        return count

    async def aclose(self) -> None:
        self.services.handles.withdraw()
        await self.catalog.aclose()
        await in_thread(self.services.store.close)
        if self.services.audit:
            await in_thread(self.services.audit.close)

    def _load(self) -> Loaded:
        if self._source is None:
            # With no file there are no environments to choose from, and `env` only keeps ledgers apart.
            return with_options(load({"environments": {self._env: {}}} if self._env else {}, self._env), self._options)
        return with_options(load(self._source, self._env), self._options)


def _remote_tools(catalog: Catalog) -> list[Line]:
    systems = [system for system in list(catalog.systems.values()) if system.declared_as_target and system.operations]
    return [target_line(system.key, system.operations) for system in systems if not system.connector.lists_offline]
