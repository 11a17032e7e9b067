"""Which steps come before which."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter

from langchain_reach.plans.plan import Step, refusal


def in_order(steps: Sequence[Step], writes: Callable[[Step], bool]) -> list[Step]:
    """The steps as they were listed, except that each comes after those whose results it uses."""
    by_id = {step.id: step for step in steps}
    needs = {step.id: [each for each in step.needs() if each in by_id] for step in steps}
    above: dict[str, set[str]] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            above[name] = {name}.union(*(above[each] for each in needs[name]))
    except CycleError as error:
        raise refusal([f"these steps wait for each other: {' -> '.join(error.args[1])}"]) from None

    placed: dict[str, Step] = {}

    def place(name: str, waiting: set[str]) -> None:
        if name in placed:
            return
        waiting = waiting | {name}
        # A write that is moved up takes along what was listed before it, where that can go first.
        for earlier in steps[: list(by_id).index(name)] if writes(by_id[name]) else ():
            if not above[earlier.id] & waiting:
                place(earlier.id, waiting)
        for each in needs[name]:
            place(each, waiting)
        placed[name] = by_id[name]

    for step in steps:
        place(step.id, set())
    return list(placed.values())


def waits(steps: Sequence[Step], writes: Callable[[Step], bool]) -> dict[str, list[str]]:
    """For steps in order, those that must be over before each one starts."""
    found: dict[str, list[str]] = {}
    last_write: list[str] = []
    for step in steps:
        found[step.id] = [*step.needs(), *(found if writes(step) or step.judge is not None else last_write)]
        last_write = [step.id] if writes(step) else last_write
    return found
