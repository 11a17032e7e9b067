"""What the stages of one `Reach` share."""

import copy
import os
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

from langchain_reach.config.load import Loaded
from langchain_reach.core.call import Call
from langchain_reach.core.clock import Clock
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import Secrets
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.caches import Cache, LocalCache, SharedCache
from langchain_reach.pipeline.events import Events
from langchain_reach.pipeline.handles import Handles
from langchain_reach.pipeline.ledger.book import Ledger
from langchain_reach.pipeline.pretend.modes import Modes
from langchain_reach.pipeline.traffic.board import Board
from langchain_reach.runtime.slots import Slots
from langchain_reach.stores import open_store
from langchain_reach.stores.locations import audit_of, store_of

Step = Callable[[Call], Awaitable[Reply]]


class Services:
    """Outlives reloads, so that what is in flight, limited or broken stays so."""

    run: Step  # the whole chain of whichever tool a call names; the engine sets all three
    any_sensitive: Callable[[], tuple[str, ...]]
    find: Callable[[str], ToolSpec | None]

    def __init__(self, loaded: Loaded, store: Any, clock: Clock) -> None:
        env, limits, folder = loaded.env, loaded.settings.limits, loaded.folder
        self.env = env
        self.limits = limits
        self.clock = clock
        self.secrets = Secrets(os.environ)
        self.events = Events()
        self.store = store_of(loaded, store, clock, self.secrets)
        self.audit = audit_of(loaded, self.store, clock)
        self.modes = Modes(loaded)
        self._spare = open_store("memory://", folder, clock, self.secrets)
        self.pretend_ledger = Ledger(self._spare, clock, Events())
        self.board = Board(self.store, env or "")
        self._pretend_board = Board(self._spare, "") if self.store.shared else self.board
        self.ledger = Ledger(self.store, clock, self.events)
        self.handles = Handles(self.store, self._spare, limits, clock)
        local = LocalCache(limits.cache_bytes, clock)
        self.cache: Cache = SharedCache(self.store, local) if self.store.shared else local
        self.switches: dict[str, bool] = {}  # `enable` and `disable`, by declared name
        self._slots: WeakValueDictionary[tuple[object, ...], Slots] = WeakValueDictionary()

    def slots(self, size: int, *name: object) -> Slots:
        """The same slots for everyone who asks by this name, for as long as anyone holds them."""
        key = (size, *name)
        return self._slots.get(key) or self._slots.setdefault(key, Slots(size))

    def for_pretending(self) -> "Services":
        """For a mocked or replayed tool: the rules hold, but nothing reaches the real ledger or other workers."""
        pretend = copy.copy(self)
        pretend.ledger, pretend.cache = self.pretend_ledger, LocalCache(self.limits.cache_bytes, self.clock)
        pretend.board = self._pretend_board
        return pretend

    def enabled(self, spec: ToolSpec) -> bool:
        return self.switches.get(spec.declared_name, spec.policy.enabled)
