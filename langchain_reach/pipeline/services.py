"""What the stages of one `Reach` share."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from langchain_reach.core.call import Call
from langchain_reach.core.clock import Clock
from langchain_reach.core.limits import Limits
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import Secrets
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.caches import Cache, LocalCache, SharedCache
from langchain_reach.pipeline.events import Events
from langchain_reach.pipeline.handles import Handles
from langchain_reach.pipeline.ledger.book import Ledger
from langchain_reach.pipeline.traffic.board import Board
from langchain_reach.runtime.slots import Slots
from langchain_reach.stores import open_store

Step = Callable[[Call], Awaitable[Reply]]


class Services:
    """Outlives reloads, so that what is in flight, limited or broken stays so."""

    run: Step  # the whole chain of whichever tool a call names; the engine sets both
    find: Callable[[str], ToolSpec | None]

    def __init__(self, store: Any, folder: Path, env: str | None, limits: Limits, clock: Clock) -> None:
        self.env = env
        self.limits = limits
        self.clock = clock
        self.secrets = Secrets(os.environ)
        self.events = Events()
        self.store = open_store(store, folder, clock, self.secrets)
        self.board = Board(self.store, env or "")
        self.ledger = Ledger(self.store, clock, self.events)
        self.handles = Handles(self.store, open_store("memory://", folder, clock, self.secrets), limits, clock)
        self.cache: Cache = SharedCache(self.store) if self.store.shared else LocalCache(limits.cache_bytes, clock)
        self.switches: dict[str, bool] = {}  # `enable` and `disable`, by declared name
        self._slots: WeakValueDictionary[tuple[object, ...], Slots] = WeakValueDictionary()

    def slots(self, size: int, *name: object) -> Slots:
        """The same slots for everyone who asks by this name, for as long as anyone holds them."""
        key = (size, *name)
        return self._slots.get(key) or self._slots.setdefault(key, Slots(size))

    def enabled(self, spec: ToolSpec) -> bool:
        return self.switches.get(spec.declared_name, spec.policy.enabled)
