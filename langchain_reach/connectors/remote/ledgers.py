"""Which of the service's ledgers a write went to.

A resend is safe only where its key is remembered. A service that has lost its store, or a replica with a store of its
own, would take it for a new write. So each write names a ledger, and a service that has another one refuses it.
"""

from collections import OrderedDict

from langchain_reach.core.errors import ErrorKind, ToolFailure

_MOST_OPEN = 10_000


class Ledgers:
    def __init__(self) -> None:
        self._current: dict[str | None, str] = {}
        self._open: OrderedDict[str, str] = OrderedDict()

    def choose(self, endpoint: str | None, key: str, *, in_doubt: bool) -> str:
        """The ledger for a write to name. It is empty until a refusal has told of one."""
        if in_doubt:
            if (ledger := self._open.get(key)) is None:
                raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, "Not sent again: it was tried by an earlier process.")
            return ledger
        ledger = self._open[key] = self._current.get(endpoint, "")
        if len(self._open) > _MOST_OPEN:
            self._open.popitem(last=False)
        return ledger

    def learn(self, endpoint: str | None, ledger: str) -> None:
        self._current[endpoint] = ledger

    def close(self, key: str) -> None:
        """This write will not be sent again."""
        self._open.pop(key, None)
