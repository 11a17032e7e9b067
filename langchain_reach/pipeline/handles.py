"""Keeping results that are too large for the model, or not ready yet, until `reach_read` asks for them."""

import json
import os
import weakref
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import identity
from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import ErrorKind, StoreError, ToolFailure
from langchain_reach.core.limits import Limits
from langchain_reach.core.result import Reply
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.encoding import loads
from langchain_reach.stores.base import Store, Transaction

_Note = dict[str, Any]

_GONE = "That handle is unknown or has expired. Make the read again, but do not repeat a write for this."

# An agent with the tools of two `Reach` objects has one `reach_read`, so it must find the other's handles too.
_issuers: dict[str, "weakref.ref[Handles]"] = {}
_MOST_REMEMBERED = 10_000


def holder(call: Call) -> str:
    """Whose a handle or a cached result is: the caller's, else the thread's."""
    return digest(identity(call.caller), None if call.caller else call.thread)


class Handles:
    """Handles expire, and the oldest go first when all of them together pass `limits.handle_bytes`."""

    def __init__(self, store: Store, spare: Store, limits: Limits, clock: Clock) -> None:
        self._stores = (store, spare)  # the spare, in memory, lets reads go on while the store is down
        self._clock = clock
        self.limits = limits
        self._latest: tuple[str, Any] = ("", None)  # parsed once, however many pages are read

    async def keep(self, call: Call, reply: Reply, max_chars: int) -> str | None:
        """A handle for a reply, or None if it is larger than all handles may be."""
        note, data = _describe(reply)
        if len(data) > self.limits.handle_bytes:
            return None
        return (await self._open(call, {**note, "max_chars": max_chars}, data))[0]

    async def promise(self, call: Call, future: Future[Reply], max_chars: int) -> str:
        """A handle for a reply that is still to come."""
        handle, store = await self._open(call, {"max_chars": max_chars, "pending": True}, b"")
        base = {"holder": holder(call), "max_chars": max_chars}

        def fill(_: object) -> None:
            error = ToolFailure(ErrorKind.UNAVAILABLE, "The call was stopped.") if future.cancelled() else None
            match error or future.exception():
                case None:
                    note, data = _describe(future.result())
                case ToolFailure() as failure:
                    note, data = {"error": [failure.kind, failure.message]}, b""
                case other:
                    note, data = {"error": [ErrorKind.TOOL_ERROR, type(other).__name__]}, b""
            store.submit(lambda txn: self._put(txn, handle, {**base, **note}, data))

        future.add_done_callback(fill)
        return handle

    async def read(self, call: Call, handle: str) -> tuple[Any, int, list[str]]:
        """The data behind a handle, the most that may be shown of it at once, and its warnings."""
        latest, value = self._latest
        note, data = await self._find(handle, with_data=latest != handle)
        if note is None and (known := _issuers.get(handle)) and (issuer := known()) and issuer is not self:
            return await issuer.read(call, handle)
        if note is None or note["holder"] != holder(call):
            raise ToolFailure(ErrorKind.REJECTED, _GONE)
        if call.spec:  # a page, or an error about it, is held to the limit of the tool that it came from
            policy = call.spec.policy.model_copy(update={"max_chars": note["max_chars"]})
            call.spec = replace(call.spec, policy=policy)
        if "error" in note:
            raise ToolFailure(*note["error"])
        if note.get("pending"):
            call.handle = handle
            raise ToolFailure(ErrorKind.PENDING, "The answer is not ready yet.")
        if data is not None:
            value = data.decode("utf-8", "surrogatepass") if note["is_text"] else await in_thread(loads, data)
            self._latest = (handle, value)
        return value, note["max_chars"], note["warnings"]

    def withdraw(self) -> None:
        """Keep other `Reach` objects from opening a store again that its owner has closed."""
        for handle, issuer in _issuers.copy().items():
            if issuer() is self:
                _issuers.pop(handle, None)

    async def _open(self, call: Call, note: _Note, data: bytes) -> tuple[str, Store]:
        handle = f"h_{os.urandom(6).hex()}"
        note = {**note, "holder": holder(call)}
        _issuers[handle] = weakref.ref(self)
        if len(_issuers) > _MOST_REMEMBERED:
            for old in list(_issuers)[: _MOST_REMEMBERED // 2]:
                _issuers.pop(old, None)

        async def put(store: Store) -> tuple[str, Store]:
            await store.update(lambda txn: self._put(txn, handle, {**note, "owner": store.owner}, data))
            return handle, store

        try:
            return await put(self._stores[0])
        except StoreError:
            return await put(self._stores[1])

    async def _find(self, handle: str, *, with_data: bool) -> tuple[_Note | None, bytes | None]:
        def get(txn: Transaction) -> tuple[_Note | None, bytes | None]:
            note = json.loads(txn.get(f"handle/{handle}") or "null")
            if note is None or (note.get("pending") and not txn.alive(note["owner"])):
                return None, None
            data = txn.get(f"handle-data/{handle}") if with_data else None
            return (None if with_data and data is None else note), data

        store, spare = self._stores
        found = await spare.update(get)
        return found if found[0] else await store.update(get)

    def _put(self, txn: Transaction, handle: str, note: _Note, data: bytes) -> None:
        """Add to a queue whose front is dropped while it is too old or the whole is too large."""
        now, seconds = self._clock.now(), self.limits.handle_seconds
        first, end, total = json.loads(txn.get("handles") or "[0, 0, 0]")
        total += len(data)
        while first < end:
            old, size, expires = json.loads(txn.get(f"handle-place/{first}") or '["", 0, 0]')
            if expires > now and total <= self.limits.handle_bytes:
                break
            txn.delete(f"handle-place/{first}")
            if size:
                txn.delete(f"handle/{old}")
                txn.delete(f"handle-data/{old}")
            first, total = first + 1, total - size
        txn.put(f"handle-place/{end}", json.dumps([handle, len(data), now + seconds]).encode())
        txn.put("handles", json.dumps([first, end + 1, total]).encode())
        txn.put(f"handle/{handle}", json.dumps(note).encode(), seconds)
        txn.put(f"handle-data/{handle}", data, seconds)


def _describe(reply: Reply) -> tuple[_Note, bytes]:
    note = {"is_text": isinstance(reply.value, str), "warnings": reply.warnings}
    return note, reply.text.encode("utf-8", "surrogatepass")
