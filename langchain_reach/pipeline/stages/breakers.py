"""Tell each endpoint's breaker how the call went, once its retries are over."""

from functools import partial

from langchain_reach.core.call import Call
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic import breaker


def breakers(tool: Tool, then: Step) -> Step:
    spec, services, policy = tool.spec, tool.services, tool.spec.policy.breaker
    if policy is None:
        return then

    def announce(endpoint: str, position: breaker.Position | None) -> None:
        if position:
            services.events.emit("breaker", spec.name, spec.target, state=position, endpoint=endpoint or None)

    async def step(call: Call) -> Reply:
        failed = False
        try:
            return await then(call)
        except Exception:
            failed = True
            raise
        finally:
            now = services.clock.now()
            for label, well in call.outcomes.items():
                trial = label in call.trials
                # A failure that another endpoint made good is not held against the first:
                # two flaky endpoints would both be shut off while no call was failing.
                counts = well or failed or trial
                rule = partial(breaker.count, policy=policy, now=now, well=well if counts else None, trial=trial)
                services.board.post(tool.breaker_key(label), rule, partial(announce, label))

    return step
