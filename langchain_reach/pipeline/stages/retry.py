"""Try again after a transient failure, if that is safe, there is time, and the budget allows."""

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential, wait_random

from langchain_reach.core.call import Call
from langchain_reach.core.errors import TRANSIENT, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import Paused, Refused

_BACK_OFF = wait_exponential(multiplier=0.3, max=10) + wait_random(0, 0.15)


def retry(tool: Tool, then: Step) -> Step:
    clock, budget = tool.services.clock, tool.system.budget

    async def attempt(call: Call) -> Reply:
        while True:
            try:
                reply = await then(call)
            except Paused as pause:
                seconds = pause.retry_after or 0
                if clock.monotonic() + seconds >= call.deadline:
                    raise
                await clock.sleep(seconds)
            else:
                budget.refund()
                return reply

    async def step(call: Call) -> Reply:
        try:
            return await attempt(call)
        except ToolFailure as failure:
            first = failure
        return await _again(tool, call, attempt, first)

    return step


async def _again(tool: Tool, call: Call, attempt: Step, failure: ToolFailure) -> Reply:
    """Tenacity takes over at the first failure, so that a call which needs no retry does not pay for it."""
    spec, services = tool.spec, tool.services

    def is_worth_it(error: BaseException) -> bool:
        transient = isinstance(error, ToolFailure) and error.kind in TRANSIENT and not isinstance(error, Refused)
        transient &= not call.relayed
        failed_trials = sum(call.outcomes[label] is False for label in call.trials)
        return transient and failed_trials < len(tool.system.endpoints) and (spec.resendable or not call.in_doubt)

    def pause(state: RetryCallState) -> float:
        return max(_BACK_OFF(state), (failure.retry_after or 0) if len(tool.system.endpoints) == 1 else 0)

    def stop(state: RetryCallState) -> bool:
        late = services.clock.monotonic() + state.upcoming_sleep >= call.deadline
        return state.attempt_number > spec.policy.retries or late or not tool.system.budget.spend()

    def announce(state: RetryCallState) -> None:
        details = {"kind": failure.kind, "message": failure.message, "wait": state.upcoming_sleep}
        services.events.emit("retry", spec.name, spec.target, trace_id=call.trace_id, **details)

    retrying = AsyncRetrying(
        sleep=services.clock.sleep,
        retry=retry_if_exception(is_worth_it),
        wait=pause,
        stop=stop,
        before_sleep=announce,
        reraise=True,
    )
    try:
        async for round_ in retrying:
            with round_:
                if round_.retry_state.attempt_number == 1:
                    raise failure
                try:
                    return await attempt(call)
                except Refused:
                    tool.system.budget.restore()
                    raise
                except ToolFailure as error:
                    failure = error
                    raise
    except Refused as refusal:
        # What the system said tells more than our own refusal to ask it again.
        failure.retry_after = refusal.retry_after or failure.retry_after
    raise failure
