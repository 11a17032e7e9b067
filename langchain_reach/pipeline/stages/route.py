"""Choose an endpoint whose breaker and pause allow a request, and move to the next when that is safe."""

from functools import partial

from langchain_reach.core.call import Call
from langchain_reach.core.errors import TRANSIENT, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic import breaker, pauses
from langchain_reach.pipeline.traffic.endpoints import Endpoint
from langchain_reach.pipeline.traffic.refusals import Paused, Refused, breaker_open

_SICK = (ErrorKind.UNAVAILABLE, ErrorKind.TIMEOUT)


def route(tool: Tool, then: Step) -> Step:
    spec, system, services = tool.spec, tool.system, tool.services

    async def step(call: Call) -> Reply:
        system.probes.keep_up()
        failure: ToolFailure | None = None
        for endpoint in _candidates(tool, call):
            if not await _admits(tool, call, endpoint):
                continue
            if failure:
                details = {"from": call.endpoint, "to": endpoint.label, "reason": failure.message}
                services.events.emit("failover", spec.name, spec.target, **details)
            if call.before_send and call.endpoint != endpoint.label:
                await call.before_send(endpoint.label)
            call.endpoint, call.address = endpoint.label, endpoint.address
            try:
                reply = await then(call)
            except Refused:
                if failure is None:
                    raise
                break
            except ToolFailure as error:
                failure = error
                _note(tool, call, endpoint, error)
                if call.in_doubt or error.kind not in _SICK:
                    raise
            else:
                call.outcomes[endpoint.label] = True
                endpoint.answered()
                return reply
        if failure:
            raise failure
        refuse_if_closed(tool, call)
        raise breaker_open(0)  # another call is its trial

    return step


def refuse_if_closed(tool: Tool, call: Call) -> None:
    """Raise if, as far as this process knows, no endpoint would take a request now."""
    board, now = tool.services.board, tool.services.clock.now()
    labels = [endpoint.label for endpoint in _candidates(tool, call)]
    waits = {label: breaker.wait(board.peek(tool.breaker_key(label)), now) for label in labels}
    usable = [label for label in labels if not waits[label] or tool.spec.policy.breaker is None]
    if not usable:
        raise breaker_open(min(waits.values(), default=0))
    if seconds := pauses.wait(board.peek(_pause_key(tool, call)), usable, now):
        raise Paused(seconds)


def _candidates(tool: Tool, call: Call) -> list[Endpoint]:
    endpoints = tool.system.endpoints
    if call.in_doubt:
        return [endpoint for endpoint in endpoints if endpoint.label == call.endpoint]
    return endpoints if len(endpoints) == 1 else sorted(endpoints, key=lambda endpoint: endpoint.problem is not None)


async def _admits(tool: Tool, call: Call, endpoint: Endpoint) -> bool:
    board, clock, label = tool.services.board, tool.services.clock, endpoint.label
    paused = await board.read(_pause_key(tool, call))
    if paused and pauses.wait(paused, (label,), clock.now()):
        return False
    if tool.spec.policy.breaker is None or "until" not in await board.read(tool.breaker_key(label)):
        return True
    if label in call.trials:
        return call.outcomes[label] is None  # a trial that failed gets no retry
    seconds = min(call.deadline - clock.monotonic(), tool.spec.policy.timeout) + 1
    trial = await board.apply(tool.breaker_key(label), partial(breaker.begin_trial, now=clock.now(), seconds=seconds))
    if trial:
        call.trials += (label,)
        call.outcomes[label] = None
    return trial is not False


def _note(tool: Tool, call: Call, endpoint: Endpoint, failure: ToolFailure) -> None:
    clock, spec = tool.services.clock, tool.spec
    # A function that is only assumed to write is most often a read with a bug in it.
    if spec.writes and failure.sent and not (spec.assumed and failure.kind is ErrorKind.TOOL_ERROR):
        call.in_doubt = True
    call.outcomes[endpoint.label] = False if failure.kind in _SICK else None
    if failure.kind in _SICK:
        endpoint.failed(failure.message[:500], clock.monotonic())
    if failure.retry_after and failure.kind in TRANSIENT:
        # A quota covers every endpoint. One that is down speaks only for itself.
        place = pauses.EVERYWHERE if failure.kind is ErrorKind.RATE_LIMITED else endpoint.label
        rule = partial(pauses.extend, place=place, until=clock.now() + failure.retry_after)
        tool.services.board.post(_pause_key(tool, call), rule)


def _pause_key(tool: Tool, call: Call) -> str:
    return f"pause/{tool.system.account(call)}"
