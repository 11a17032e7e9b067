"""What holds for all the work that an agent does on another's behalf.

It is a context variable, and no part of a run's config, so that an inner run with a config of its own keeps it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller


@dataclass(frozen=True, slots=True)
class Delegation:
    """
    Attributes:
        depth: How many times the work has been handed on.
        scopes: The most that a call may have. None sets no ceiling.
        calls: The calls in this process that wait for the work, outermost first.
    """

    depth: int = 0
    scopes: frozenset[str] | None = None
    calls: tuple[Call, ...] = ()

    def narrow(self, caller: Caller | None) -> Caller | None:
        """Who acts when an inner agent names `caller`: the one who gave the task, with the scopes that both have."""
        if caller is None or self.scopes is None:
            return caller
        who = self.calls[-1].caller if self.calls else caller
        return who and Caller(who.id, caller.scopes & self.scopes, who.tenant, who.values)


_current = ContextVar("reach_delegation", default=Delegation())  # noqa: B039  (it is frozen)
current = _current.get


@contextmanager
def under(delegation: Delegation) -> Iterator[None]:
    token = _current.set(delegation)
    try:
        yield
    finally:
        _current.reset(token)
