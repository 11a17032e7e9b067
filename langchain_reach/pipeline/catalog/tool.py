"""A tool as the stages see it."""

from dataclasses import dataclass
from typing import Any

from langchain_reach.connectors.base import Operation
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.services import Services, Step
from langchain_reach.pipeline.traffic import breaker


@dataclass(eq=False)
class Tool:
    """
    Attributes:
        own_limits: Its `concurrency`, `rate_limit` and `cost_limit`, where it has them to itself.
        shared_limits: Those that it shares with the other tools of its system.
        chain: Its stages, built at first use.
    """

    spec: ToolSpec
    operation: Operation
    system: System
    services: Services
    own_limits: dict[str, Any]
    shared_limits: dict[str, Any]
    chain: Step | None = None

    def breaker_key(self, endpoint: str) -> str:
        return f"breaker/{self.spec.target}/{self.spec.declared_name}/{endpoint}"

    def is_suspended(self) -> bool:
        """Whether none of its breakers would let a call through, as far as this process knows."""
        for endpoint in self.system.endpoints:
            state = self.services.board.peek(self.breaker_key(endpoint.label))
            if not state or not breaker.wait(state, self.services.clock.now()):
                return False
        return self.spec.policy.breaker is not None
