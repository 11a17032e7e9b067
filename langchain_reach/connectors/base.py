"""The interface between the pipeline and a protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from langchain_reach.config.settings import TargetSettings
from langchain_reach.core.call import Call
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.limits import Limits
from langchain_reach.core.policy import Effect, Policy
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import Secrets
from langchain_reach.core.spec import ToolSpec

S = TypeVar("S", bound=TargetSettings)


@dataclass(frozen=True)
class Target(Generic[S]):
    """What a connector is built from.

    Attributes:
        folder: Where relative paths start.
        origin: Where the target was declared, for messages: `reach.yaml: targets.shop`.
        secrets: Takes each lasting credential, so that it is masked in whatever leaves the pipeline.
        bound: The arguments that `defaults` and `policies` bind, which its templates may name too.
        changed: Asks for `operations` to be read again. It returns at once, and any thread may call it.
    """

    name: str
    settings: S
    folder: Path
    origin: str
    limits: Limits
    secrets: Secrets
    changed: Callable[[], None] = lambda: None
    bound: frozenset[str] = frozenset()

    def error(self, key: str, problem: str) -> ConfigError:
        """A `ConfigError` about one of this target's keys, such as `tools.refund.request`."""
        return ConfigError(f"{self.origin}.{key}: {problem}")


@dataclass(frozen=True, eq=False)
class Operation:
    """One thing that a system can do.

    The pipeline applies `include`, `exclude`, `prefix`, `bind` and the entry of the same name under `tools`.

    Attributes:
        name: The system's own name for it, in any characters.
        input_schema: A JSON Schema for an object that stands alone: every `$ref` points inside it.
        effect: What the protocol says that it does. None is taken as a write.
        output_schema: Tells a planner what to expect, and fails no call.
        detail: Whatever `send` needs.
        takes_any: Whether `bind` may add an argument that `input_schema` does not list.
        injected: Parameters outside `input_schema` that the application or `bind` supplies.
        tool_fields: `BaseTool` fields to keep, such as `return_direct`.
        header_arguments: The arguments that go in headers, by the header's name in lower case. The one for
            `idempotency_header` is not shown to the model.
        delegates: Whether it hands a task to another agent, which may hand it on or answer `pending`.
        policy: What the system itself asks for, such as `sensitive`. Every layer of the user's goes over it.
    """

    name: str
    description: str
    input_schema: dict[str, Any]
    effect: Effect | None = None
    output_schema: dict[str, Any] | None = None
    detail: Any = None
    takes_any: bool = False
    injected: frozenset[str] = frozenset()
    tool_fields: Mapping[str, Any] = field(default_factory=dict)
    header_arguments: Mapping[str, str] = field(default_factory=dict)
    delegates: bool = False
    policy: Policy | None = None


@dataclass(slots=True)
class Attempt:
    """One request to make.

    Attributes:
        args: Valid arguments as JSON data, under their real names, with the bound ones. Not to be changed.
        endpoint: One of `Connector.endpoints`, or None if there are none.
        timeout: Seconds until the pipeline cancels `send`.
        sent: Whether the request may have been carried out, should `send` be cancelled now. It starts True;
            a connector may clear it while it only connects or logs in, and must set it again before it sends.
    """

    operation: Operation
    spec: ToolSpec
    args: dict[str, Any]
    endpoint: str | None
    timeout: float
    call: Call
    sent: bool = True

    def hide(self, secret: str) -> None:
        """Mask a credential that this call used, such as a caller's own token, in all that comes of the call."""
        if secret and secret not in self.call.secrets:
            self.call.secrets.append(secret)


class Connector(ABC, Generic[S]):
    """Turns operations into requests for one target. It never retries, and turns its library's retries off.

    `send` and `probe` are awaited on the caller's event loop, which may be any loop and several at once.
    A lasting connection lives on the background loop (`langchain_reach.runtime.background.hop`), and blocking work
    in a worker thread (`langchain_reach.runtime.threads`). A thread that outlives a cancelled `send` keeps its
    concurrency slot, and can still settle its write, if its future is set as `attempt.call.running`.

    Another package adds a protocol with an entry point in the group `langchain_reach.connectors`.
    """

    settings_type: ClassVar[type[TargetSettings]] = TargetSettings

    #: Whether `send` passes `call.idempotency_key` on under `idempotency_header`. If not, that key is refused.
    sends_idempotency_key: ClassVar[bool] = False

    #: Whether each caller has credentials of its own. Limits and `Retry-After` are then kept per tenant.
    per_caller: bool = False

    #: Whether `operations` needs nothing outside this process, so that a mocked or replayed run may call it.
    lists_offline: bool = False

    def __init__(self, target: Target[S]) -> None:
        """Check the settings and open nothing. Raises `ConfigError`."""
        self.target = target

    @property
    def endpoints(self) -> tuple[str, ...]:
        """Where requests can go, in order of preference. Read after `operations`."""
        return self.target.settings.endpoint

    @abstractmethod
    def operations(self) -> list[Operation]:
        """List what the system offers. May block.

        Raises:
            ConfigError: The declaration is wrong.
            ToolFailure: The system cannot be reached now. It is reported and tried again.
        """

    @abstractmethod
    async def send(self, attempt: Attempt) -> Reply:
        """Make one request.

        Raises:
            ToolFailure: With the cause, and with `sent=False` only if the request was surely not carried out.
                The pipeline masks credentials in the message, then shortens it and adds what to do next.
        """

    async def get_ready(self, endpoint: str | None) -> None:
        """Do the slow local part of a first request, so that one under a rate limit leaves when its turn comes."""

    async def probe(self, endpoint: str | None) -> None:
        """Raise `ToolFailure` unless the endpoint is well. It changes nothing there."""

    async def aclose(self) -> None:
        """Let go of connections and child processes. A later `send` opens them again."""
