"""Asking endpoints whether they are well: on a timer, when one has failed, and for `health()`."""

import asyncio
import contextvars
import threading
import weakref
from concurrent.futures import Future
from typing import Any

from langchain_reach.config.settings import Health
from langchain_reach.connectors.base import Connector
from langchain_reach.core.clock import Clock
from langchain_reach.core.errors import ToolFailure
from langchain_reach.pipeline.traffic.endpoints import Endpoint
from langchain_reach.runtime import background
from langchain_reach.runtime.forks import reset_on_fork

_SECONDS = 5.0  # long enough for a first probe, which may have to load a client library and log in


class Probes:
    def __init__(self, connector: Connector[Any], endpoints: list[Endpoint], clock: Clock) -> None:
        self._connector = connector
        self._endpoints = endpoints
        self._clock = clock
        self._health: Health | None = connector.target.settings.health
        self._seconds = self._health.timeout if self._health else _SECONDS
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._running: dict[Endpoint | None, Future[None]] = {}  # each endpoint's latest probe, and the timer
        self._lock = threading.Lock()

    def keep_up(self) -> None:
        """Start whatever probes are due, without waiting. Calls drive this, so an unused target costs nothing."""
        if self._health and None not in self._running:
            with self._lock:
                if None not in self._running:
                    timer = _on_a_timer(weakref.ref(self), self._health.every)
                    self._running[None] = background.start(timer, contextvars.Context())
        if len(self._endpoints) > 1:
            for endpoint in self._endpoints:
                if endpoint.problem and endpoint.claim_probe(self._clock.monotonic(), self._seconds + 1):
                    self._running[endpoint] = background.start(self._probe(endpoint), contextvars.Context())

    async def probe_all(self) -> None:
        await asyncio.gather(*map(self._probe, self._endpoints))

    def stop(self) -> None:
        running, self._running = self._running, {}
        for future in list(running.values()):
            future.cancel()

    async def _probe(self, endpoint: Endpoint) -> None:
        problem, hung = None, False
        try:
            async with asyncio.timeout(self._seconds):
                await self._connector.probe(endpoint.address)
        except TimeoutError:
            problem, hung = f"No answer to a probe within {self._seconds:g} s.", True
        except Exception as error:
            cause = error.message if isinstance(error, ToolFailure) else repr(error)
            problem = self._connector.target.secrets.clean_error(cause)[:500]
        endpoint.probed(problem, self._clock.monotonic(), hung)


async def _on_a_timer(reference: "weakref.ref[Probes]", seconds: float) -> None:
    """Ends when its `Reach` is dropped. It sleeps in real time: on a test's clock it would never stop."""
    while probes := reference():
        await probes.probe_all()
        del probes
        await asyncio.sleep(seconds)
