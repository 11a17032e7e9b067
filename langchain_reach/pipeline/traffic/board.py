"""Small states, such as a breaker's, that every call reads and changes."""

import json
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from langchain_reach.core.errors import StoreError
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.stores.base import Store, Transaction

T = TypeVar("T")
State = dict[str, Any]

_KEPT_SECONDS = 40 * 86400


class Board:
    """The states live in a shared store if there is one, else here. While it is down, its last copy is used."""

    def __init__(self, store: Store, space: str) -> None:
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

    async def read(self, key: str) -> State:
        """The state as it is now. Not to be changed."""
        return await self.apply(key, dict) if self._store else self._states.get(key) or {}

    async def apply(self, key: str, rule: Callable[[State], T]) -> T:
        """Let a rule change a state in place, atomically, and return what it returns."""
        if self._store:
            try:
                self._states[key], answer = await self._store.update(self._change(key, rule))
            except StoreError:
                pass
            else:
                return answer
        return self._here(key, rule)

    def post(self, key: str, rule: Callable[[State], T], then: Callable[[T], None] | None = None) -> None:
        """Apply a rule without waiting. It takes effect before any later `read` or `apply` in this process."""
        answer = self._here(key, rule)
        if not self._store:
            if then:
                then(answer)
            return
        future = self._store.submit(self._change(key, rule))
        if then:
            future.add_done_callback(lambda _: then(answer if future.exception() else future.result()[1]))

    def _here(self, key: str, rule: Callable[[State], T]) -> T:
        with self._lock:
            return rule(self._states.setdefault(key, {}))

    def _change(self, key: str, rule: Callable[[State], T]) -> Callable[[Transaction], tuple[State, T]]:
        key = f"board/{self._space}/{key}"

        def change(txn: Transaction) -> tuple[State, T]:
            before = txn.get(key) or b"{}"
            state = json.loads(before)
            answer = rule(state)
            if (after := json.dumps(state).encode()) != before:
                txn.put(key, after, _KEPT_SECONDS)
            return state, answer

        return change
