"""Small states, such as a breaker's, that every call reads and changes."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from langchain_reach.core.errors import StoreError
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.threads import start, wait
from langchain_reach.stores.base import Store, Transaction

T = TypeVar("T")
State = dict[str, Any]

_KEPT_SECONDS = 40 * 86400


class Board:
    """The states live in a shared store if there is one, else here. While it is down, its last copy is used."""

    def __init__(self, store: Store, space: str) -> None:
        self.shared = store.shared
        self._store = store if store.shared else None
        self._space = space
        self._states: dict[str, State] = {}
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()

    def peek(self, key: str) -> State:
        """The state as last seen by this process. Not to be changed."""
        return self._states.get(key) or {}

    async def refresh(self, *keys: str) -> None:
        """Bring what `peek` gives up to date, in one exchange with the store."""
        if self._store and keys:
            await wait(self._submit(self._store, keys, dict))

    async def read(self, key: str) -> State:
        """The state as it is now. Not to be changed."""
        await self.refresh(key)
        return self.peek(key)

    async def apply(self, key: str, rule: Callable[[State], T]) -> T:
        """Let a rule change a state in place, atomically, and return what it returns."""
        if self._store:
            answer = await wait(self._submit(self._store, (key,), rule))
            if not isinstance(answer, StoreError):
                return answer
        return self._here(key, rule)

    def post(self, key: str, rule: Callable[[State], T | None], then: Callable[[T], None] | None = None) -> None:
        """Apply a rule without waiting. It takes effect before any later `read` or `apply` in this process.

        `then` gets the rule's answer, unless that is None.
        """
        answer = self._here(key, rule)
        if not self._store:
            if then and answer is not None:
                then(answer)
            return

        def done(future: Future[T | StoreError | None]) -> None:
            stored = future.result()
            final = answer if isinstance(stored, StoreError) else stored
            if then and final is not None:
                start(then, final)  # not on the store's thread, which every write waits for

        self._submit(self._store, (key,), rule).add_done_callback(done)

    def _here(self, key: str, rule: Callable[[State], T]) -> T:
        with self._lock:
            return rule(self._states.setdefault(key, {}))

    def _submit(self, store: Store, keys: Sequence[str], rule: Callable[[State], T]) -> Future[T | StoreError]:
        """Apply a rule to each state in the store, keep copies of them, and give the last answer."""
        outcome: Future[T | StoreError] = Future()

        def keep(future: Future[list[tuple[State, T]]]) -> None:
            # Copies are kept here, where the store's answers come in order. Their waiters wake in any.
            if error := future.exception():
                outcome.set_result(StoreError(str(error)))
                return
            for key, (state, _) in zip(keys, future.result(), strict=True):
                if state:
                    self._states[key] = state
                else:
                    self._states.pop(key, None)
            outcome.set_result(future.result()[-1][1])

        names = [f"board/{self._space}/{key}" for key in keys]
        store.submit(lambda txn: [_change(txn, name, rule) for name in names]).add_done_callback(keep)
        return outcome


def _change(txn: Transaction, key: str, rule: Callable[[State], T]) -> tuple[State, T]:
    before = txn.get(key) or b"{}"
    state = json.loads(before)
    answer = rule(state)
    if (after := json.dumps(state).encode()) != before:
        txn.put(key, after, _KEPT_SECONDS)
    return state, answer
