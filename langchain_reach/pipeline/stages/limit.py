"""Wait for a turn under the rate, cost and concurrency limits, first come, first served."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.stages.route import refuse_if_closed
from langchain_reach.pipeline.traffic import windows
from langchain_reach.pipeline.traffic.lines import Line
from langchain_reach.pipeline.traffic.refusals import Refused, WouldWait
from langchain_reach.pipeline.traffic.windows import Window
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.slots import Slots


@dataclass(frozen=True)
class _Level:
    """A tool's own limits, or those that it shares. Its own come first, so that its wait holds up no other tool."""

    name: str
    slots: Slots | None
    windows: list[Window]


def limit(tool: Tool, then: Step) -> Step:
    levels = [_level(tool, f"tool {tool.spec.declared_name}", tool.own_limits), _level(tool, "", tool.shared_limits)]
    all_slots = [level.slots for level in levels if level.slots]
    meter = _Meter(tool, levels) if any(level.windows for level in levels) else None

    async def step(call: Call) -> Reply:
        held: list[Slots] = []
        earlier = call.running
        try:
            if meter:
                await meter.enter(call, held)
            else:
                for slots in all_slots:
                    await _take(tool, call, slots, held)
            return await then(call)
        finally:
            if call.running and call.running is not earlier:
                call.running.add_done_callback(lambda _: _release(held))  # a thread that cannot be stopped
            else:
                _release(held)

    return step


def _level(tool: Tool, name: str, limits: dict[str, Any]) -> _Level:
    size = limits.get("concurrency")
    amounts = {"rate_limit": 1.0, "cost_limit": tool.spec.policy.cost}
    rates = {key: limits[key] for key, amount in amounts.items() if limits.get(key) and amount}
    if tool.services.store.shared:
        rates = {key: windows.with_slack(rate) for key, rate in rates.items()}
    own = [Window(f"{name}/{key}", rate, amounts[key]) for key, rate in rates.items()]
    return _Level(name, tool.services.slots(size, "concurrency", tool.system.key, name) if size else None, own)


async def _take(tool: Tool, call: Call, slots: Slots, held: list[Slots]) -> None:
    if slots.full:
        refuse_if_closed(tool, call)
    if not await slots.acquire(call.deadline - tool.services.clock.monotonic()):
        raise Refused(ErrorKind.TIMEOUT, "Not sent: the deadline passed while it waited behind other calls.")
    held.append(slots)


def _release(held: list[Slots]) -> None:
    for slots in held:
        slots.release()


def _step_aside(heads: list[Line]) -> None:
    while heads:
        line = heads.pop()
        line.moves_at = 0.0
        line.release()


class _Meter:
    """Only the call at the head of a line looks at the windows, and takes its share just before it is sent."""

    def __init__(self, tool: Tool, levels: list[_Level]) -> None:
        self._tool = tool
        self._levels = levels
        self._windows = [window for level in levels for window in level.windows]
        self._is_ready = False
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._queued: WeakValueDictionary[str, set[Call]] = WeakValueDictionary()

    async def enter(self, call: Call, held: list[Slots]) -> None:
        tool, board, clock = self._tool, self._tool.services.board, self._tool.services.clock
        if not self._is_ready:
            with suppress(ToolFailure):  # the request itself will report it
                await tool.system.connector.get_ready(tool.system.endpoints[0].address)
            self._is_ready = True
        refuse_if_closed(tool, call)
        key = f"rates/{tool.system.account(call)}"
        queued = self._queued.setdefault(key, set())
        self._allow(call, windows.wait(board.peek(key), self._windows, clock.now(), len(queued) + 1))
        queued.add(call)
        try:
            if not await self._pass(call, key, held, again=False):
                _release(held)
                held.clear()
                await self._pass(call, key, held, again=True)
        finally:
            queued.discard(call)

    async def _pass(self, call: Call, key: str, held: list[Slots], *, again: bool) -> bool:
        """False if it left the line on its way to the store, and another worker got there first."""
        tool, board, clock = self._tool, self._tool.services.board, self._tool.services.clock
        heads: list[Line] = []
        try:
            for level in self._levels:
                if level.windows:
                    line = tool.system.line(key, level.name)
                    self._allow(call, max(line.moves_at - clock.monotonic(), 0))
                    if not await line.acquire(call.deadline - clock.monotonic(), first=again):
                        raise WouldWait(windows.wait(board.peek(key), self._windows, clock.now()))
                    heads.append(line)
                    await self._sleep(call, heads, windows.wait(board.peek(key), level.windows, clock.now()))
                if level.slots:
                    await _take(tool, call, level.slots, held)
            asking = heads[-1].asking
            requests = len(asking) + 1
            if board.shared and not again and not windows.wait(board.peek(key), self._windows, clock.now(), requests):
                # There seems to be room, so the calls behind need not wait for the store's answer to this one.
                asking.add(call)
                _step_aside(heads)
                try:
                    return not await self._take_share(call, key)
                finally:
                    asking.discard(call)
            while seconds := await self._take_share(call, key):
                await self._sleep(call, heads, seconds)
            return True
        finally:
            _step_aside(heads)

    async def _take_share(self, call: Call, key: str) -> float:
        refuse_if_closed(self._tool, call)  # a call that will not be sent must not use up the limit
        services = self._tool.services
        return await services.board.apply(key, lambda state: windows.take(state, self._windows, services.clock.now()))

    def _allow(self, call: Call, seconds: float) -> None:
        if seconds and (not call.may_wait or self._tool.services.clock.monotonic() + seconds >= call.deadline):
            raise WouldWait(seconds)

    async def _sleep(self, call: Call, heads: list[Line], seconds: float) -> None:
        if seconds:
            refuse_if_closed(self._tool, call)
            self._allow(call, seconds)
            clock = self._tool.services.clock
            for line in heads:
                line.moves_at = clock.monotonic() + seconds
            await clock.sleep(seconds)
