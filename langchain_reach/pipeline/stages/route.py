"""Choose an endpoint whose breaker and pause allow a request, and move to the next when that is safe."""

from functools import partial

from langchain_reach.core.call import Call
from langchain_reach.core.errors import TRANSIENT, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic import breaker, pauses
from langchain_reach.pipeline.traffic.endpoints import Endpoint, in_line
from langchain_reach.pipeline.traffic.refusals import Paused, Refused, breaker_open, disabled

_SICK = (ErrorKind.UNAVAILABLE, ErrorKind.TIMEOUT)


def route(tool: Tool, then: Step) -> Step:
    system, board, clock = tool.system, tool.services.board, tool.services.clock
    serving = system.endpoints[0]

    async def step(call: Call) -> Reply:
        nonlocal serving
        system.probes.keep_up()
        if board.shared:
            await board.refresh(_pause_key(tool, call), *(tool.breaker_key(each.label) for each in system.endpoints))
        failure: ToolFailure | None = None
        refusals: list[Refused] = []
        for endpoint in _candidates(tool, call):
            if failure and endpoint.hung and not endpoint.trusted and failure.kind is not ErrorKind.TIMEOUT:
                continue  # a retry where it failed quickly is the better bet
            refusal = _refusal(tool, call, endpoint.label)
            if not refusal and "until" in board.peek(tool.breaker_key(endpoint.label)):
                refusal = await _claim_trial(tool, call, endpoint.label)
            if refusal:
                refusals.append(refusal)
                continue
            tries_it = endpoint.hung and endpoint.trusted
            if endpoint is not serving and not tries_it:
                left, serving = serving, endpoint
                _announce(tool, left, endpoint)
            endpoint.on_trial |= tries_it
            began = clock.monotonic()
            try:
                if call.before_send and call.endpoint != endpoint.label:
                    await call.before_send(endpoint.label)
                call.endpoint, call.address = endpoint.label, endpoint.address
                reply = await then(call)
            except Refused:
                if failure is None:
                    raise
                break
            except ToolFailure as error:
                failure = error
                _note(tool, call, endpoint, error, call.deadline - began)
                if call.in_doubt or call.relayed or error.kind not in _SICK:
                    raise
            else:
                call.outcomes[endpoint.label] = True
                endpoint.answered()
                return reply
            finally:
                if tries_it:
                    endpoint.on_trial = False
        raise failure or _mildest(refusals)

    return step


def refuse_if_closed(tool: Tool, call: Call) -> None:
    """Raise if, as far as this process knows, no endpoint would take a request now."""
    refusals = []
    for endpoint in _candidates(tool, call):
        if not (refusal := _refusal(tool, call, endpoint.label)):
            return
        refusals.append(refusal)
    raise _mildest(refusals)


def _candidates(tool: Tool, call: Call) -> list[Endpoint]:
    endpoints = tool.system.endpoints
    if call.in_doubt:
        return [endpoint for endpoint in endpoints if endpoint.label == call.endpoint]
    return endpoints if len(endpoints) == 1 else in_line(endpoints)


def _refusal(tool: Tool, call: Call, label: str) -> Refused | None:
    services = tool.services
    if not services.enabled(tool.spec):  # while the call was waiting
        return disabled(tool.spec.name)
    state = services.board.peek(tool.breaker_key(label))
    if "until" in state and tool.spec.policy.breaker:
        now = services.clock.now()
        # A trial that failed gets no retry.
        if not (call.outcomes[label] is None if label in call.trials else breaker.admits(state, now)):
            return breaker_open(breaker.wait(state, now))
    paused = services.board.peek(_pause_key(tool, call))
    seconds = paused and pauses.wait(paused, label, services.clock.now())
    return Paused(seconds) if seconds else None


def _mildest(refusals: list[Refused]) -> Refused:
    """A pause can be waited out, so it comes before a breaker."""
    return min(
        refusals, key=lambda each: (not isinstance(each, Paused), each.retry_after or 0), default=breaker_open(0)
    )


async def _claim_trial(tool: Tool, call: Call, label: str) -> Refused | None:
    if label in call.trials or tool.spec.policy.breaker is None:
        return None
    board, clock = tool.services.board, tool.services.clock
    seconds = min(call.deadline - clock.monotonic(), tool.spec.policy.timeout) + 1
    trial = await board.apply(tool.breaker_key(label), partial(breaker.begin_trial, now=clock.now(), seconds=seconds))
    if trial:
        call.trials += (label,)
        call.outcomes[label] = None
    return breaker_open(0) if trial is False else None


def _announce(tool: Tool, left: Endpoint, chosen: Endpoint) -> None:
    """One event for a move, however many calls make it. Going back to a better endpoint is no failover."""
    endpoints = tool.system.endpoints
    if left in endpoints and (left.problem or endpoints.index(chosen) > endpoints.index(left)):
        reason = left.problem or "It is suspended, or asked for a pause."
        details = {"from": left.label, "to": chosen.label, "reason": reason}
        tool.services.events.emit("failover", tool.spec.name, tool.spec.target, **details)


def _note(tool: Tool, call: Call, endpoint: Endpoint, failure: ToolFailure, seconds_left: float) -> None:
    clock, spec = tool.services.clock, tool.spec
    # A function that is only assumed to write is most often a read with a bug in it.
    if spec.writes and failure.sent and not (spec.assumed and failure.kind is ErrorKind.TOOL_ERROR):
        call.in_doubt = True
    timed_out = failure.kind is ErrorKind.TIMEOUT
    if failure.kind not in _SICK or call.relayed:
        call.outcomes[endpoint.label] = None
        endpoint.hung = False
    # A call that spent its time in our own queue gave the system no fair chance.
    elif not timed_out or seconds_left >= min(spec.policy.timeout, spec.policy.deadline) / 2:
        call.outcomes[endpoint.label] = False
        endpoint.failed(failure.message[:500], clock.monotonic(), timed_out)
    if failure.retry_after and failure.kind in TRANSIENT and not call.relayed:
        # A quota covers every endpoint. One that is down speaks only for itself.
        place = pauses.EVERYWHERE if failure.kind is ErrorKind.RATE_LIMITED else endpoint.label
        rule = partial(pauses.extend, place=place, until=clock.now() + min(failure.retry_after, pauses.LONGEST))
        tool.services.board.post(_pause_key(tool, call), rule)


def _pause_key(tool: Tool, call: Call) -> str:
    return f"pause/{tool.system.account(call)}"
