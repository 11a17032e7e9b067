"""Tell each endpoint's breaker how the call went, once its retries are over."""

from functools import partial

from langchain_reach.core.call import Call
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic import breaker

_SECONDS_BETWEEN_REPORTS = 1.0


def breakers(tool: Tool, then: Step) -> Step:
    spec, services, policy = tool.spec, tool.services, tool.spec.policy.breaker
    if policy is None:
        return then
    board = services.board
    # Workers would queue up to write each success to a shared store, so they report them in batches.
    # Threads may race here: a success more or less does no harm.
    held: dict[str, tuple[float, int]] = {}

    def announce(endpoint: str, position: breaker.Position) -> None:
        services.events.emit("breaker", spec.name, spec.target, state=position, endpoint=endpoint or None)

    def report(label: str, well: bool | None, trial: bool) -> None:
        now, key, earlier = services.clock.now(), tool.breaker_key(label), 0
        if board.shared:
            since, count = held.get(label, (0.0, 0))
            if well and now - since < _SECONDS_BETWEEN_REPORTS and breaker.is_calm(board.peek(key)):
                held[label] = (since, count + 1)
                return
            held[label], earlier = (now, 0), count if now - since < policy.window else 0
        board.post(key, lambda state: breaker.count(state, policy, now, well, trial, earlier), partial(announce, label))

    async def step(call: Call) -> Reply:
        failed = False
        try:
            return await then(call)
        except Exception:
            failed = True
            raise
        finally:
            for label, well in call.outcomes.items():
                trial = label in call.trials
                # A failure that another endpoint made good is not held against the first:
                # two flaky endpoints would both be shut off while no call was failing.
                if well or trial or (failed and well is not None):
                    report(label, well, trial)

    return step
