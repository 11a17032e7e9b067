"""What the ledger keeps of one write."""

from dataclasses import dataclass, field
from typing import Any, Literal

# `failed` was answered with a failure that surely did not happen. `void` did not happen and was never answered.
Status = Literal["running", "unknown", "done", "failed", "void"]


@dataclass
class Entry:
    """Stored as JSON: a new field needs a default, and an old one keeps its meaning.

    Attributes:
        group: The id of the write that this one is a fallback of, else its own.
        args: For people to read, with sensitive ones masked.
        same: Stands for caller, thread, tool and arguments: what makes two writes the same.
        what: Stands for caller and arguments: what must agree under one key.
        lane: Stands for caller, thread and tool.
        keys: Stand for each business key, with its environment, tenant and tool.
        claim: Tells the call that now holds the entry from any that held it before.
        lease: When its owner must have finished, dead or alive.
        changed: When its status last changed.
        sticky: An earlier request may have been carried out, whatever becomes of this one.
        endpoint: Where it was last sent, and so the only place where it may be sent again.
        turn: The model's turn that asked for it.
        mark: Its place in the thread.
        told: False if its success came when no one was waiting for it.
        prior: The identical write just before it in the same turn.
        owed: The `prior` that the next repeat in this turn stands for, if the thread never heard of it either.
        fallbacks: The entries of the fallbacks that were tried for it.
        pointers: The store keys that lead here, which are kept for as long as the entry is.
    """

    id: str
    group: str
    tool: str
    target: str
    args: Any
    caller: str | None
    tenant: str | None
    thread: str | None
    same: str
    what: str
    lane: str
    keys: list[str]
    hold: float
    claim: str
    owner: str
    lease: float
    started: float
    changed: float
    endpoint: str | None
    turn: str | None
    mark: dict[str, Any] | None
    idempotency_key: str
    status: Status = "running"
    sticky: bool = False
    told: bool = True
    undone: bool = False
    error: list[str] | None = None
    prior: str | None = None
    owed: str | None = None
    fallbacks: list[str] = field(default_factory=list)
    pointers: list[str] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return self.status in ("running", "unknown")

    @property
    def holds_key(self) -> bool:
        return self.is_open or (self.status == "done" and not self.undone)

    def is_beside(self, other: "Entry") -> bool:
        """Whether one turn of the model, or one run of a node, asked for both."""
        if self.turn is not None:
            return self.turn == other.turn
        task = (self.mark or {}).get("task")
        return task is not None and task == (other.mark or {}).get("task")


@dataclass(frozen=True)
class UnsettledWrite:
    """A write that may or may not have happened. Look in the system, then `settle` it by its `id`.

    Attributes:
        started: Seconds since the epoch.
        idempotency_key: What the system got under `idempotency_header`, if the tool has one.
    """

    id: str
    tool: str
    target: str
    args: Any
    caller: str | None
    tenant: str | None
    thread: str | None
    started: float
    reason: str
    endpoint: str | None
    idempotency_key: str
