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

    def suspended_for(self) -> float:
        """Seconds until one of its breakers lets a call through, as far as this process knows."""
        if self.spec.policy.breaker is None:
            return 0.0
        now, peek = self.services.clock.now(), self.services.board.peek
        return min(breaker.wait(peek(self.breaker_key(endpoint.label)), now) for endpoint in self.system.endpoints)
