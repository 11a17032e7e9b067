"""Python functions and existing `BaseTool`s as tools."""

import inspect
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_reach.config.settings import TargetSettings
from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.function.exceptions import as_failure
from langchain_reach.connectors.function.running import awaited, drained
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import threads
from langchain_reach.runtime.signals import is_graph_signal

TARGET = "functions"


class FunctionConnector(Connector[TargetSettings]):
    """One function. Its operation's `detail` is a `Binding`."""

    lists_offline = True

    def __init__(self, target: Target[TargetSettings], operation: Operation) -> None:
        super().__init__(target)
        self._operation = operation

    def operations(self) -> list[Operation]:
        return [self._operation]

    async def send(self, attempt: Attempt) -> Reply:
        binding = attempt.operation.detail
        attempt.sent = False
        work, is_async = binding.prepare(attempt)
        attempt.sent = True
        until = math.inf if attempt.spec.writes else time.monotonic() + attempt.timeout  # a write may answer late
        try:
            if is_async:
                value = work()
            else:
                future = threads.start(_run_blocking, work, until, partial(binding.reply, attempt))
                try:
                    value = await threads.wait(future)
                finally:
                    if not future.done():
                        attempt.call.running = future
                if isinstance(value, Reply):
                    return value
            value = await awaited(value, until)
            reply: Reply = binding.reply(attempt, value)
        except Exception as error:
            if isinstance(error, ToolFailure) or is_graph_signal(error):
                raise
            raise as_failure(error, binding.explain(error)) from error
        return reply


def _run_blocking(work: Callable[[], Any], until: float, reply: Callable[[Any], Reply]) -> Any:
    value = work()
    if inspect.isawaitable(value) or inspect.isasyncgen(value):
        return value  # an async function behind a plain wrapper
    return reply(drained(value, until) if inspect.isgenerator(value) else value)
