"""Telling the application what happened."""

import contextvars
import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.runtime import background

logger = logging.getLogger("langchain_reach")

NAMES = ("call", "retry", "failure", "breaker", "failover", "unknown_write", "open_files")


@dataclass(frozen=True)
class Event:
    """What a handler given to `Reach.on` receives. `data` depends on the event, and holds no credential."""

    name: str
    tool: str | None = None
    target: str | None = None
    data: dict[str, Any] = field(default_factory=dict)


Handler = Callable[[Event], object]


class Events:
    """A sync handler runs at once; an async one runs in the background. Neither can fail a call."""

    def __init__(self) -> None:
        self.handlers: dict[str, list[Handler]] = {name: [] for name in NAMES}

    def on(self, name: str, handler: Handler) -> None:
        if name not in NAMES:
            raise ConfigError(f"There is no event {name!r}. Choose from {', '.join(NAMES)}.{did_you_mean(name, NAMES)}")
        if not callable(handler):
            raise ConfigError(f"The handler of {name!r} must be a function of the event, not {type(handler).__name__}.")
        self.handlers[name].append(handler)

    def emit(self, name: str, tool: str | None = None, target: str | None = None, **data: Any) -> None:
        for handler in self.handlers[name]:
            try:
                if inspect.isawaitable(rest := handler(Event(name, tool, target, data))):
                    background.start(_finish(name, rest), contextvars.Context())
            except Exception:
                logger.exception("A handler of the %s event failed", name)


async def _finish(name: str, rest: Awaitable[object]) -> None:
    try:
        await rest
    except Exception:
        logger.exception("A handler of the %s event failed", name)
