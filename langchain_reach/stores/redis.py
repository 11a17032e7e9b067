"""The store that workers on many machines share."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from redis.exceptions import ResponseError

from langchain_reach.core.errors import StoreError
from langchain_reach.core.secrets import Secrets
from langchain_reach.runtime import threads
from langchain_reach.stores.base import Transaction
from langchain_reach.stores.draft import Change, Outcome, decode, encode, promise
from langchain_reach.stores.redis_commit import CHANNEL, DATA, FORMAT_KEY, STAMP, Committer, Refusal
from langchain_reach.stores.redis_link import FAULTS, Address, Link
from langchain_reach.stores.worker import StoreBackend, WorkerStore

T = TypeVar("T")

_CHECK_EVERY = 5.0
_QUICK = 0.25
_PAGE = 5000


def _check_eviction(info: bytes) -> None:
    """Even the volatile policies are unsafe: settled writes and their keys have a lifetime."""
    fields = dict(re.findall(r"(?m)^(maxmemory\w*):(\S+)", info.decode()))
    policy = fields.get("maxmemory_policy", "noeviction")
    if policy != "noeviction" and fields.get("maxmemory") != "0":
        raise Refusal(
            f"its maxmemory-policy is {policy}, so it may forget a write and let it repeat. Set it to noeviction"
        )


class _Server(StoreBackend):
    tend_every = 0.5

    def __init__(self, address: Address) -> None:
        super().__init__()
        #: Why Redis is held to be down. Changes fail at once until `tend` reaches it again.
        self.outage: str | None = None
        self._address = address
        self._commands = Link(address)
        # Subscribed to a channel of the owner's name. The subscription ends with the process, which others can see.
        self._presence = Link(address)
        self._committer = Committer(self._commands, self.owner, address.timeout)
        self._checked = 0.0

    def apply(self, changes: Sequence[Change], since: float) -> list[Outcome]:
        if self.outage:
            raise StoreError(self.outage)
        try:
            self._connect()
            return self._committer.commit(changes)
        except (Refusal, ResponseError) as error:
            raise self._address.explain(error) from None
        except FAULTS as error:
            self.outage = str(self._address.explain(error))
            doubt = " The change may or may not have been kept." if self._committer.in_doubt else ""
            raise StoreError(self.outage + doubt) from None
        finally:
            self._committer.in_doubt = False

    def tend(self) -> None:
        began = time.monotonic()
        try:
            self._connect()
        except (Refusal, ResponseError):
            self.outage = None
        except FAULTS as error:
            # After a quick failure the next change may as well try for itself: Redis may be back by then.
            self.outage = str(self._address.explain(error)) if time.monotonic() - began > _QUICK else None
        else:
            self.outage = None

    def close(self) -> None:
        self._commands.close()
        self._presence.close()
        self.outage = None

    def _connect(self) -> None:
        """Have both connections in working order, so that no commit goes out on one that is already dead."""
        due = time.monotonic() - self._checked > _CHECK_EVERY
        if not self._commands.is_open() or due:
            self._checked = 0.0
            _check_eviction(_ask_afresh(self._commands, "INFO", "memory"))
            due = True
        if not self._presence.is_open() or due:
            _ask_afresh(self._presence, "SUBSCRIBE", CHANNEL + self.owner)
            self._checked = time.monotonic()


def _ask_afresh(link: Link, *command: str) -> bytes:
    """Ask what is safe to repeat. An idle connection may have been dropped on the way, with no sign of it here."""
    was_open = link.is_open()
    try:
        answer: bytes = link.ask(*command)
    except FAULTS:
        if not was_open:
            raise
        answer = link.ask(*command)
    return answer


class RedisStore(WorkerStore[_Server]):
    """A store in the Redis database at `url`. Lifetimes follow the server's clock."""

    shared = True

    def __init__(self, url: str, secrets: Secrets) -> None:
        self._address = Address(url, secrets)
        super().__init__(partial(_Server, self._address))

    def submit(self, change: Callable[[Transaction], T]) -> Future[T]:
        if outage := self._worker.backend.outage:
            failed = promise()
            failed.set_exception(StoreError(outage))
            return failed
        return super().submit(change)

    def scan(self, prefix: str) -> Future[dict[str, bytes]]:
        return threads.start(self._scan, encode(prefix), self.submit(lambda _: None))

    def exists(self) -> bool:
        self._worker.flush()
        with self._side_link() as link:
            return bool(link.ask("EXISTS", FORMAT_KEY))

    def _scan(self, prefix: bytes, earlier: Future[None]) -> dict[str, bytes]:
        earlier.result()
        pattern = re.sub(rb"[\\*?\[\]]", rb"\\\g<0>", DATA + prefix) + b"*"
        found, cursor = {}, b"0"
        with self._side_link() as link:
            while True:
                cursor, keys = link.ask("SCAN", cursor, "MATCH", pattern, "COUNT", _PAGE)
                for key, value in zip(keys, link.ask("MGET", *keys) if keys else (), strict=True):
                    if value is not None:
                        found[decode(key[len(DATA) :])] = value[STAMP:]
                if cursor == b"0":
                    return found

    @contextmanager
    def _side_link(self) -> Iterator[Link]:
        """A connection apart from the worker's, so that a long look holds up no call."""
        link = Link(self._address)
        try:
            yield link
        except FAULTS as error:
            raise self._address.explain(error) from None
        finally:
            link.close()
