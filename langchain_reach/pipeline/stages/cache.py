"""Answer a read from the cache, or from the same read in flight. A write clears its target's cache."""

import asyncio
import copy
import json
from concurrent.futures import Future
from typing import NamedTuple

from langchain_reach.core.call import Call, new_id
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.caches import own_copy
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.handles import holder
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import Refused, WouldWait
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.threads import wait
from langchain_reach.schemas.digests import digest

_GRACE = 1.0  # seconds past its deadline after which a leader is given up


def cache(tool: Tool, then: Step) -> Step:
    # Replies are kept under the target's current era, and a write starts a new one.
    era_key = f"era/{tool.spec.target}"
    if tool.spec.writes:
        return _clearing(tool, then, era_key)
    return _Cached(tool, then, era_key).step if tool.spec.policy.cache else then


def _clearing(tool: Tool, then: Step, era_key: str) -> Step:
    def clear(_: object = None) -> None:
        era = new_id()
        tool.services.board.post(era_key, lambda state: state.update(era=era))

    async def step(call: Call) -> Reply:
        attempts = call.attempts
        try:
            return await then(call)
        finally:
            if call.attempts > attempts:
                clear()
            if call.running:
                call.running.add_done_callback(clear)

    return step


class _Flight(NamedTuple):
    leader: Call
    outcome: Future[Reply | ToolFailure | None]  # None leaves the read to a follower


class _Cached:
    def __init__(self, tool: Tool, then: Step, era_key: str) -> None:
        self._tool = tool
        self._then = then
        self._era_key = era_key
        # A reload may have changed anything. Workers share replies only if they declare the tool alike.
        shares = tool.services.store.shared and not tool.services.modes.pretence(tool.spec.policy)
        self._name = _declaration(tool) if shares else new_id()
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._in_flight: dict[str, _Flight] = {}

    async def step(self, call: Call) -> Reply:
        if call.fresh:
            return await self._then(call)
        services = self._tool.services
        values = call.caller and (call.caller.values, sorted(call.caller.scopes))
        while True:
            era = (await services.board.read(self._era_key)).get("era")
            key = digest(self._name, era, holder(call), repr(values), repr(call.injected), call.sent_args)
            if key not in self._in_flight and (reply := await services.cache.get(key)):
                return reply
            mine = _Flight(call, Future())
            flight = self._in_flight.setdefault(key, mine)
            if flight is mine:
                return await self._lead(key, mine)
            if reply := await self._follow(call, key, flight):
                return reply

    async def _lead(self, key: str, flight: _Flight) -> Reply:
        outcome: Reply | ToolFailure | None = None
        try:
            reply = await self._then(flight.leader)
        except ToolFailure as failure:
            if flight.leader.may_wait or not isinstance(failure, WouldWait):
                outcome = ToolFailure(failure.kind, failure.message, failure.sent, failure.retry_after)
            raise
        else:
            if reply.control is None:
                outcome = own_copy(reply)
                self._tool.services.cache.put(key, outcome, self._tool.spec.policy.cache or 0)
            return reply
        finally:
            self._end(key, flight)
            flight.outcome.set_result(outcome)

    async def _follow(self, call: Call, key: str, flight: _Flight) -> Reply | None:
        if flight.leader.may_wait and not call.may_wait:
            raise WouldWait(0)  # the leader was deferred
        clock = self._tool.services.clock
        deadline = min(call.deadline, flight.leader.deadline + _GRACE)
        try:
            async with asyncio.timeout(deadline - clock.monotonic()):
                outcome = await wait(flight.outcome)
        except TimeoutError:
            if deadline == call.deadline:
                raise Refused(ErrorKind.TIMEOUT, "The deadline passed while it waited for the same read.") from None
            self._end(key, flight)  # its leader's loop has stopped
            return None
        if isinstance(outcome, ToolFailure):
            raise copy.copy(outcome)
        return outcome and own_copy(outcome)

    def _end(self, key: str, flight: _Flight) -> None:
        if self._in_flight.get(key) is flight:
            self._in_flight.pop(key, None)


def _declaration(tool: Tool) -> str:
    """Objects, such as an `auth` function, differ in every process and are left out."""
    policy = tool.spec.policy
    parts = [tool.system.declaration, policy.cache, policy.success, policy.select, policy.output_schema]
    parts += [endpoint.label for endpoint in tool.system.endpoints]
    text = json.dumps(parts, skipkeys=True, default=lambda _: None)
    return digest(tool.services.env, tool.spec.declared_name, text)
