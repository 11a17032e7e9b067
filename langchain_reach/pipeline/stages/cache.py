"""Answer a read from the cache, or from the same read in flight. A write clears its target's cache."""

from concurrent.futures import Future

from langchain_reach.core.call import Call, new_id
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.caches import own_copy
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.handles import holder
from langchain_reach.pipeline.services import Step
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.threads import wait
from langchain_reach.schemas.digests import digest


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
        try:
            return await then(call)
        finally:
            clear()
            if call.running:
                call.running.add_done_callback(clear)

    return step


class _Cached:
    def __init__(self, tool: Tool, then: Step, era_key: str) -> None:
        self._tool = tool
        self._then = then
        self._era_key = era_key
        spec = tool.spec
        where = [endpoint.label for endpoint in tool.system.endpoints]
        self._name = digest(tool.services.env, spec.declared_name, where, spec.policy.select)
        if not tool.services.store.shared:
            self._name = new_id()  # a reload may have changed anything
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._in_flight: dict[str, Future[Reply | ToolFailure | None]] = {}

    async def step(self, call: Call) -> Reply:
        if call.fresh:
            return await self._then(call)
        services = self._tool.services
        era = (await services.board.read(self._era_key)).get("era")
        values = call.caller and (call.caller.values, sorted(call.caller.scopes))
        key = digest(self._name, era, holder(call), repr(values), repr(call.injected), call.sent_args)
        while True:
            if reply := await services.cache.get(key):
                return reply
            mine: Future[Reply | ToolFailure | None] = Future()
            leader = self._in_flight.setdefault(key, mine)
            if leader is mine:
                return await self._lead(call, key, mine)
            match await wait(leader):
                case Reply() as reply:
                    return own_copy(reply)
                case ToolFailure() as failure:
                    raise failure

    async def _lead(self, call: Call, key: str, followers: Future[Reply | ToolFailure | None]) -> Reply:
        outcome: Reply | ToolFailure | None = None  # if this call is cancelled, a follower takes over
        try:
            reply = await self._then(call)
        except ToolFailure as failure:
            outcome = failure
            raise
        else:
            if reply.control is None:
                outcome = own_copy(reply)
                self._tool.services.cache.put(key, outcome, self._tool.spec.policy.cache or 0)
            return reply
        finally:
            self._in_flight.pop(key, None)
            followers.set_result(outcome)
