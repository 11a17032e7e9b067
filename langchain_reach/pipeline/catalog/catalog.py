"""Everything that is declared, kept current as tools are added, the file is reloaded and systems come and go."""

import asyncio
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from langchain_reach.config.errors import validated
from langchain_reach.config.load import Loaded
from langchain_reach.config.placeholders import fill
from langchain_reach.connectors import connector_type
from langchain_reach.connectors.base import Operation, Target
from langchain_reach.core.errors import ConfigError, require
from langchain_reach.pipeline.catalog.declare import Declarer
from langchain_reach.pipeline.catalog.registry import Registry
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.catalog.upkeep import Upkeep
from langchain_reach.pipeline.events import logger
from langchain_reach.pipeline.services import Services
from langchain_reach.runtime import threads
from langchain_reach.runtime.forks import reset_on_fork

_Offers = dict[System, list[Operation]]


class Catalog:
    """A change either applies whole or raises `ConfigError` and leaves all as it was. Changes may block."""

    def __init__(self, loaded: Loaded, services: Services) -> None:
        self._registry = Registry()
        self.systems: dict[str, System] = {}
        self.version = 0
        self._services = services
        self._from_file: set[str] = set()
        self._upkeep = Upkeep(self.refresh)
        self.reset_after_fork()
        reset_on_fork(self)
        self.load(loaded)

    def reset_after_fork(self) -> None:
        self._lock = threading.RLock()

    @property
    def registry(self) -> Registry:
        self._upkeep.resume()
        return self._registry

    def targets(self) -> set[str]:
        return {system.connector.target.name for system in list(self.systems.values())}

    def load(self, loaded: Loaded) -> None:
        """Take a configuration in place of the last. What was added in Python stays."""
        for secret in loaded.secrets:
            self._services.secrets.add(secret)
        with self._lock:
            systems = []
            for name, keys in loaded.settings.targets.items():
                old = self.systems.get(name)
                if old and old.declaration == _declaration(keys, loaded):
                    systems.append(old)
                else:
                    systems.append(self._target(name, keys, loaded, f"{loaded.origin} targets.{name}"))
            added = {
                system: system.operations
                for key, system in self.systems.items()
                if key not in self._from_file and key not in loaded.settings.targets
            }
            declarer = Declarer(loaded.settings, self._services)
            self._change(systems, lambda offers: self._rebuild({**offers, **added}, declarer))
            self.loaded, self._declarer, self._from_file = loaded, declarer, set(loaded.settings.targets)

    def add_target(self, name: str, keys: Mapping[str, Any]) -> None:
        require("add_target()", name, str, "the target's name")
        origin = f"add_target(): {name}"
        keys, secrets = fill(keys, os.environ, origin)
        for secret in secrets:
            self._services.secrets.add(secret)
        with self._lock:
            self.add([self._target(name, keys, self.loaded, origin)])
            self._from_file.discard(name)

    def add(self, systems: list[System]) -> None:
        """Add systems. One that has the key of an earlier one replaces it, as when a notebook cell runs again."""
        with self._lock:
            self._change(systems, self._extend)

    def refresh(self, system: System) -> None:
        """Ask a system again what it offers."""
        try:
            operations = system.discover()
            with self._lock:
                if self.systems.get(system.key) is system:
                    self._extend({system: operations})
        except Exception as error:  # whatever a half-started system answers must not end the retries
            cause = str(error) if isinstance(error, ConfigError) else repr(error)
            system.problem = self._services.secrets.clean_error(cause)[:1000]
            logger.warning("Target %s cannot be loaded: %s", system.key, system.problem)
        if system.problem and self.systems.get(system.key) is system:
            self._upkeep.watch(system)

    async def aclose(self) -> None:
        await asyncio.gather(*(system.aclose() for system in [*self.systems.values(), *self._upkeep.stop()]))

    def _target(self, name: str, keys: Mapping[str, Any], loaded: Loaded, origin: str) -> System:
        kind = connector_type(keys.get("protocol"), origin)
        settings = validated(kind.settings_type, keys, origin)
        for endpoint in settings.endpoint:
            self._services.secrets.add_url(endpoint)
        limits, changed = loaded.settings.limits, partial(_refresh_soon, weakref.ref(self), name)
        bound = _bound(loaded)
        connector = kind(Target(name, settings, loaded.folder, origin, limits, self._services.secrets, changed, bound))
        used = self._services.modes.wrap(connector, loaded)
        return System(name, used, self._services.clock, _declaration(keys, loaded) if used is connector else None)

    def _change(self, systems: list[System], apply: Callable[[_Offers], None]) -> None:
        try:
            apply(_discover(systems))
        except BaseException:
            self._upkeep.retire(system for system in systems if self.systems.get(system.key) is not system)
            raise
        for system in systems:
            if system.problem:
                logger.warning("Target %s cannot be reached, and will be tried again: %s", system.key, system.problem)
                self._upkeep.watch(system)

    def _extend(self, offers: _Offers) -> None:
        replaced = {system.key for system in offers if system.key in self.systems}
        if replaced and self._swap(offers):
            return
        if replaced:
            kept = {system: system.operations for key, system in self.systems.items() if key not in replaced}
            self._rebuild({**kept, **offers}, self._declarer)
        else:
            self.registry.add(tool for offer in offers.items() for tool in self._declarer.tools(*offer))
            self._commit(offers)

    def _swap(self, offers: _Offers) -> bool:
        """One tool for one, with no rebuild: a notebook cell that runs again does this for each of its functions."""
        (system, operations), *others = offers.items()
        if others or len((old := self.systems[system.key]).operations) != 1 or len(operations) != 1:
            return False
        if not any(self.registry.swap(old, tool) for tool in self._declarer.tools(system, operations)):
            return False
        self._commit(offers)
        self._upkeep.retire([] if old is system else [old])
        return True

    def _rebuild(self, offers: _Offers, declarer: Declarer) -> None:
        registry = Registry()
        registry.add(tool for offer in offers.items() for tool in declarer.tools(*offer))
        gone = [system for system in self.systems.values() if system not in offers]
        self._registry, self.systems = registry, {system.key: system for system in offers}
        self._commit(offers)
        self._upkeep.retire(gone)

    def _commit(self, offers: _Offers) -> None:
        for system, operations in offers.items():
            system.operations = operations
            self.systems[system.key] = system
        self.version += 1


def _bound(loaded: Loaded) -> frozenset[str]:
    wider = (loaded.settings.defaults, *loaded.settings.policies.values())
    return frozenset(argument for policy in wider for argument in policy.bind)


def _declaration(keys: Mapping[str, Any], loaded: Loaded) -> object:
    return keys, loaded.settings.limits, _bound(loaded)


def _discover(systems: list[System]) -> _Offers:
    """Targets are asked side by side, so that a slow one delays the start once."""
    remote = [system for system in systems if system.declared_as_target]
    asked = {system: threads.start(system.discover) for system in remote[1:]}
    return {system: asked[system].result() if system in asked else system.discover() for system in systems}


def _refresh_soon(reference: "weakref.ref[Catalog]", key: str) -> None:
    def refresh(catalog: Catalog) -> None:
        with catalog._lock:  # the target may still be being added
            system = catalog.systems.get(key)
        if system:
            catalog.refresh(system)

    if catalog := reference():
        threads.start(refresh, catalog)
