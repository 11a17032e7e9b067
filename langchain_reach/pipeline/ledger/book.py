"""The ledger: its rules, applied to a store."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import StoreError
from langchain_reach.pipeline.events import Events, logger
from langchain_reach.pipeline.ledger import settling
from langchain_reach.pipeline.ledger.entry import Entry, UnsettledWrite
from langchain_reach.pipeline.ledger.pages import OPEN, Pages
from langchain_reach.runtime import background
from langchain_reach.runtime.threads import in_thread, wait
from langchain_reach.stores.base import Store, Transaction

T = TypeVar("T")

_INSIST_SECONDS = 120


class Ledger:
    def __init__(self, store: Store, clock: Clock, events: Events) -> None:
        self._store = store
        self._clock = clock
        self._events = events

    @property
    def owner(self) -> str:
        return self._store.owner

    async def apply(self, rule: Callable[[Pages], T]) -> T:
        """Apply a rule durably, or raise `StoreError`. It applies even if the wait for it is cancelled."""
        return await self._outcome(self._submit(rule))

    async def record(self, rule: Callable[[Pages], object]) -> None:
        """Apply a rule about what has already happened. If the store is down, insist, and raise nothing."""
        try:
            await self.apply(rule)
        except StoreError:
            self.insist(rule)

    def insist(self, rule: Callable[[Pages], object]) -> None:
        """Apply a rule without waiting, and keep trying for a while if the store is down."""
        background.start(self._insist(self._submit(rule), rule), contextvars.Context())

    async def unsettled(self) -> list[UnsettledWrite]:
        if not await in_thread(self._store.exists):
            return []
        open_ids = [key.removeprefix(OPEN) for key in await wait(self._store.scan(OPEN))]
        return await self.apply(lambda pages: settling.unsettled(pages, open_ids))

    async def settle(self, entry_id: str, *, happened: bool) -> None:
        if not isinstance(happened, bool):
            raise TypeError("happened= takes True or False.")
        await self.apply(lambda pages: settling.settle(pages, entry_id, happened=happened))

    def _submit(self, rule: Callable[[Pages], T]) -> Future[tuple[T, list[Entry]]]:
        owner = self.owner

        def change(txn: Transaction) -> tuple[T, list[Entry]]:
            pages = Pages(txn, self._clock.now(), owner)
            return rule(pages), pages.doubted

        return self._store.submit(change)

    async def _outcome(self, future: Future[tuple[T, list[Entry]]]) -> T:
        answer, doubted = await wait(future)
        for entry in doubted:
            if entry.group == entry.id:
                self._events.emit("unknown_write", entry.tool, entry.target, write=settling.describe(entry))
        return answer

    async def _insist(self, future: Future[tuple[object, list[Entry]]], rule: Callable[[Pages], object]) -> None:
        for left in reversed(range(_INSIST_SECONDS)):
            try:
                await self._outcome(future)
            except StoreError as error:
                if not left:
                    logger.warning("The outcome of a write was not recorded, so it will count as unknown: %s", error)
                    return
                await asyncio.sleep(1)
                future = self._submit(rule)
            else:
                return
