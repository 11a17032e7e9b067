"""What is known about a tool."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_reach.core.caller import Caller
from langchain_reach.core.policy import Effect, Policy


@dataclass(frozen=True, eq=False)
class ToolSpec:
    """A tool as users, planners and search see it. Compared and hashed by identity.

    Attributes:
        name: The name a model calls it by, legal for every provider.
        declared_name: The name it was declared or imported under. Calls may use either.
        input_schema: The whole JSON Schema of the arguments, without those that are bound or injected.
        output_schema: The schema of a result, where one is declared or imported.
        assumed: Whether it counts as a write only because nothing said otherwise.
        injected: Parameters that the application supplies, never the model.
        tool_fields: What a wrapped `BaseTool` keeps: `return_direct`, `tags`, `metadata` and the like.
        pretence: What answers in the system's place, if it is not really called.
    """

    name: str
    declared_name: str
    description: str
    target: str
    effect: Effect
    input_schema: dict[str, Any] = field(repr=False)
    policy: Policy = field(repr=False)
    output_schema: dict[str, Any] | None = field(default=None, repr=False)
    assumed: bool = field(default=False, repr=False)
    injected: frozenset[str] = field(default=frozenset(), repr=False)
    tool_fields: Mapping[str, Any] = field(default_factory=dict, repr=False)
    pretence: Literal["mock", "replay"] | None = field(default=None, repr=False)

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def resendable(self) -> bool:
        """Whether a request that may have been carried out can go to the same endpoint again."""
        return self.effect != "write" or self.policy.idempotency_header is not None

    def without_injected(self, args: Any) -> Any:
        """No model may set an injected argument, and no record or trace shows one."""
        if self.injected and isinstance(args, dict):
            return {name: value for name, value in args.items() if name not in self.injected}
        return args

    def missing_scopes(self, caller: Caller | None) -> list[str]:
        return [scope for scope in self.policy.scopes if caller is None or scope not in caller.scopes]
