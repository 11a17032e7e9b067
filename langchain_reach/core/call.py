"""One call, as it travels down the pipeline."""

import os
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from langchain_reach.core.caller import Caller
from langchain_reach.core.result import Reply
from langchain_reach.core.scene import Scene
from langchain_reach.core.selection import Selection
from langchain_reach.core.spec import ToolSpec


def new_id() -> str:
    return os.urandom(16).hex()


def new_trace_id() -> str:
    """Starts with the time, so that an index of traces grows at its end."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


@dataclass(slots=True, eq=False)
class Call:
    """A request to run one tool. An adapter fills the first group of fields; the stages keep the second."""

    name: str
    args: Any
    caller: Caller | None = None
    thread: str | None = None
    key: str | None = None
    approved: bool = False
    needs_answer: bool = False  # wait until the deadline before answering `pending`
    only: Selection | None = None
    call_id: str | None = None
    scene: Scene | None = None
    config: Any = None  # the RunnableConfig that a function runs under
    state: Any = None  # the graph's, for injected arguments
    runtime: Any = None  # the ToolRuntime, if a ToolNode made one
    injected: Mapping[str, Any] | None = None  # injected arguments that the application passed itself
    trace_id: str = field(default_factory=new_trace_id)  # shared by the calls of one run of a graph
    span_id: str = field(default_factory=lambda: os.urandom(8).hex())

    spec: ToolSpec | None = None
    started: float = 0.0  # on the monotonic clock, as is the deadline
    deadline: float = float("inf")
    bound: dict[str, Any] = field(default_factory=dict)
    attempts: int = 0
    tries: list[dict[str, Any]] = field(default_factory=list)  # each request, also those of fallbacks
    pretence: str | None = None  # that of the tool that was tried last
    approval: str | None = None  # what a person decided
    repairs: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # credentials that only this call used
    handle: str | None = None
    via: tuple[str, ...] = ()  # the tools whose fallback or verify led here
    fresh: bool = False  # do not answer from the cache
    may_wait: bool = True  # for a rate limit
    declined: str | None = None
    edited: tuple[str, Any] | None = None  # the tool and arguments that a person put in its place
    endpoint: str | None = None  # its label
    address: str | None = None
    trials: tuple[str, ...] = ()  # the endpoints whose breakers let it through as their trial
    outcomes: dict[str, bool | None] = field(default_factory=dict)  # by endpoint, for the breakers
    running: Future[Reply] | None = None  # work that outlived its attempt
    relayed: bool = False  # the last failure is the verdict of another pipeline, which did the retrying and pausing

    write_id: str | None = None
    replay_id: str | None = None  # the same each time that LangGraph runs this write
    write_group: str | None = None  # shared by a write and its fallbacks
    idempotency_key: str | None = None
    in_doubt: bool = False  # a request of this write may have been carried out
    before_send: Callable[[str | None], Awaitable[None]] | None = None  # tells the ledger where a write is going
    # From a connector whose system keeps an answer until it is told to let go, as a broker does. See `acknowledge`.
    receipts: list[Callable[[bool], None]] = field(default_factory=list)

    @property
    def sent_args(self) -> dict[str, Any]:
        """The arguments as the system gets them."""
        return {**self.args, **self.bound} if self.bound else self.args

    def acknowledge(self, handed_over: bool) -> None:
        """Tell each receipt, once, whether the answer is both in the ledger and going to the caller."""
        while self.receipts:
            self.receipts.pop()(handed_over)

    def follow(self, name: str, args: Any) -> "Call":
        """A call that this one leads to. It has the same caller and deadline, and passes its own checks."""
        return Call(
            name,
            args,
            caller=self.caller,
            thread=self.thread,
            needs_answer=self.needs_answer,
            call_id=self.call_id,
            scene=self.scene,
            config=self.config,
            state=self.state,
            runtime=self.runtime,
            injected=self.injected,
            trace_id=self.trace_id,
            span_id=self.span_id,
            tries=self.tries,
            started=self.started,
            deadline=self.deadline,
            secrets=self.secrets,
            receipts=self.receipts,
            via=(*self.via, self.name),
        )

    def absorb(self, other: "Call") -> None:
        """Take on what a call that followed from this one did."""
        self.attempts += other.attempts
        self.repairs += other.repairs
        self.declined, self.pretence = other.declined, other.pretence
        self.approval = self.approval or other.approval
