"""Running clients' calls. A write is seen to its end, whatever becomes of the client."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

from langchain_reach.core.call import Call, new_id
from langchain_reach.core.caller import identity
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Result
from langchain_reach.pipeline import builtins
from langchain_reach.pipeline.ledger import settling
from langchain_reach.pipeline.ledger.pages import Pages
from langchain_reach.pipeline.services import Services
from langchain_reach.pipeline.stages.shape import explain
from langchain_reach.schemas.digests import digest
from langchain_reach.service.clients import Client
from langchain_reach.stores.base import Transaction

Gone = Callable[[], Awaitable[bool]]

_NO_APPROVAL = "A person must approve this call, and a client of this service cannot, so nothing was sent."


class Calls:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._writes: set[asyncio.Task[Result]] = set()
        self._turns: WeakValueDictionary[tuple[Any, ...], asyncio.Lock] = WeakValueDictionary()

    def prepare(
        self, client: Client, name: str, args: Any, thread: str | None = None, seconds: float | None = None
    ) -> Call:
        """A call with no approval and no injected arguments. `seconds` shortens a read's deadline."""
        call = client.access.prepare(name, {} if args is None else args, {}, thread=thread)
        if seconds and not self.may_write(call):
            call.deadline = self._services.clock.monotonic() + seconds
        return call

    async def run(self, client: Client, call: Call, gone: Gone) -> Result:
        """`gone` says whether the client has stopped listening."""
        if self.may_write(call):
            result = await self._shielded(client, call, gone)
        else:
            result, _ = await client.access.run(call)
        if result.error and result.error.kind is ErrorKind.NEEDS_APPROVAL:  # the usual advice is for an application
            result.error, result.text = explain(call, ToolFailure(result.error.kind, _NO_APPROVAL), 1000)
        return result

    async def drain(self) -> None:
        """Wait for the writes that are under way. Each has its deadline."""
        while self._writes:
            await asyncio.wait(self._writes)

    async def ledger_id(self) -> str:
        """The same for as long as the store keeps its writes, and in every process that shares it."""

        def read_or_make(txn: Transaction) -> str:
            if (found := txn.get("service/ledger")) is None:
                txn.put("service/ledger", found := new_id().encode())
            return found.decode()

        return await self._services.store.update(read_or_make)

    def may_write(self, call: Call) -> bool:
        spec = self._services.find(call.name)
        return spec is not None and (spec.writes or spec is builtins.CALL)

    async def _shielded(self, client: Client, call: Call, gone: Gone) -> Result:
        cancelled = False

        async def write() -> Result:
            # A repeat waits until the ledger knows whether the client heard of the write before it.
            same = (*identity(call.caller), call.thread, call.key, call.name, _digest_of(call.args))
            async with self._turns.setdefault(same, asyncio.Lock()):
                result, _ = await client.access.run(call)
                if result.ok and result.write_id and call.key is None and (cancelled or await gone()):
                    await self._unheard(result.write_id)
            return result

        task = asyncio.create_task(write())
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        try:
            return await asyncio.shield(task)
        finally:
            cancelled = not task.done()

    async def _unheard(self, write_id: str) -> None:
        """The client's first repeat then gets the recorded result."""

        def rule(pages: Pages) -> None:
            if entry := pages.entry(write_id):
                settling.unheard(pages, write_id, entry.claim)

        await self._services.ledger.record(rule)


def _digest_of(args: Any) -> str:
    """Arguments that are not JSON data are refused by the pipeline, so they need no turn of their own."""
    with contextlib.suppress(ValueError, RecursionError):
        return digest(args)
    return ""
