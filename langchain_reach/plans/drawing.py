"""A plan as inline SVG: a box for each step, as listed, and an arrow from each result to the steps that use it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from langchain_reach.core import display
from langchain_reach.core.display import BAD, GOOD, PLAIN, UNSURE, aside, badge, card, counted, escaped, short

if TYPE_CHECKING:
    from langchain_reach.plans.outcome import PlanResult
    from langchain_reach.plans.plan import Plan, Step

_MOST_STEPS = 30
_GUTTER, _WIDTH, _HEIGHT, _GAP = 64, 480, 48, 12
_LINE = 62  # characters that fit a box


def plan_text(plan: "Plan") -> str:
    lines = [f"{short(step.id, 64)}: {short(_action(step), 100)}" for step in plan.steps[:_MOST_STEPS]]
    return "\n  ".join([f"Plan of {_summary(plan)}", *lines])


def plan_html(plan: "Plan") -> str:
    return card(PLAIN, f"<b>Plan</b> {aside(_summary(plan))}", _drawing(plan.steps, {}))


def outcome_html(outcome: "PlanResult") -> str:
    states = {name: display.outcome_of(result) for name, result in outcome.results.items()}
    states |= dict.fromkeys(outcome.skipped, ("not run", PLAIN))
    # The calls of a step with for_each are named like `holds[2]`. One that stands outweighs those that were undone.
    states |= {name.partition("[")[0]: ("undone", PLAIN) for name in outcome.undone}
    states |= {name.partition("[")[0]: ("not undone", UNSURE) for name in outcome.not_undone}
    texts = {name: result.text for name, result in outcome.results.items()} | outcome.skipped
    failed = [name for name, result in outcome.results.items() if not result.ok]
    # What went wrong comes first, so that it is never in the part that is cut off.
    rows = [(name, texts.pop(name)) for name in failed] + list(outcome.not_undone.items()) + list(texts.items())
    cells = ([f"<b>{escaped(name, 70)}</b>", display.verbatim(text, 300)] for name, text in rows[:_MOST_STEPS])
    word, colour = ("ok", GOOD) if outcome.ok else ("failed", BAD)
    head = f"<b>Plan</b> {badge(word, colour)} {aside(_summary(outcome.plan))}"
    return card(colour, head, _drawing(outcome.plan.steps, states), display.table(("Step", "Result"), cells))


def _summary(plan: "Plan") -> str:
    cut = f", of which the first {_MOST_STEPS} are shown" if len(plan.steps) > _MOST_STEPS else ""
    return f"{counted(len(plan.steps), 'step')}{cut}{', all or nothing' if plan.atomic else ''}"


def _action(step: "Step") -> str:
    """Arguments are named without their values, which nothing has masked."""
    return f"judge: {step.judge}" if step.tool is None else f"{step.tool}({', '.join(step.args)})"


def _rules(step: "Step") -> Iterator[str]:
    if step.for_each is not None:
        yield f"for each of {step.for_each if isinstance(step.for_each, str) else counted(len(step.for_each), 'item')}"
    if step.when:
        yield f"when {step.when.left} {step.when.op} {step.when.right}"


def _drawing(steps: Sequence["Step"], states: Mapping[str, tuple[str, str]]) -> str:
    steps = steps[:_MOST_STEPS]
    rows = {step.id: row for row, step in enumerate(steps)}
    arrows = [_arrow(rows[name], row) for row, step in enumerate(steps) for name in step.needs() if name in rows]
    boxes = [_box(step, row, *states.get(step.id, ("", PLAIN))) for row, step in enumerate(steps)]
    width, height = _GUTTER + _WIDTH + 2, _top(len(steps))
    return (
        f'<svg role="img" aria-label="The steps of the plan" viewBox="0 0 {width} {height}" width="{width}" '
        f'style="display:block;max-width:100%;font:12px monospace" fill="currentColor">{"".join(arrows + boxes)}</svg>'
    )


def _top(row: int) -> int:
    return _GAP // 2 + row * (_HEIGHT + _GAP)


def _arrow(source: int, user: int) -> str:
    start, end, tip = _top(source) + _HEIGHT * 3 // 4, _top(user) + _HEIGHT // 3, _GUTTER - 7
    bend = max(tip - 8 - 16 * abs(user - source), -12)  # a longer arrow swings wider, around the shorter ones
    return (
        f'<path d="M{_GUTTER} {start}C{bend} {start} {bend} {end} {tip} {end}" fill="none" stroke="{PLAIN}" '
        f'stroke-width="1.5"/><polygon points="{_GUTTER},{end} {tip},{end - 4} {tip},{end + 4}" fill="{PLAIN}"/>'
    )


def _box(step: "Step", row: int, state: str, colour: str) -> str:
    name, rules = short(step.id, 20), ", ".join(_rules(step))
    action = escaped(_action(step), _LINE - len(name) - len(state) - 3)
    line = 20 if rules else 28
    return (
        f'<g transform="translate({_GUTTER} {_top(row)})"><title>{escaped(f"{step.id} {_action(step)} {rules}", 400)}'
        f'</title><rect width="{_WIDTH}" height="{_HEIGHT}" rx="7" fill="{colour}22" stroke="{colour}"/>'
        f'<text x="12" y="{line}"><tspan font-weight="bold">{escaped(name, 20)}</tspan> {action}</text>'
        f'<text x="{_WIDTH - 12}" y="{line}" text-anchor="end">{state}</text>'
        f'<text x="12" y="37" opacity=".75">{escaped(rules, _LINE)}</text></g>'
    )
