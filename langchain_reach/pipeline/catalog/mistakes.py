"""Policies that are well formed but cannot do what their author meant."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from langchain_reach.core.errors import did_you_mean
from langchain_reach.core.policy import Link, Policy
from langchain_reach.core.spec import ToolSpec
from langchain_reach.core.templates import references
from langchain_reach.schemas.validation import schema_problem

Mistake = tuple[str, str]  # the key, and what is wrong with it


def find_mistake(spec: ToolSpec, own: Policy, known: Collection[str], *, check_schema: bool) -> Mistake | None:
    """`own` is what was said of this very tool. What a wider layer says may simply not apply to it."""
    return next(_mistakes(spec, own, known, check_schema), None)


def _mistakes(spec: ToolSpec, own: Policy, known: Collection[str], check_schema: bool) -> Iterator[Mistake]:
    policy = spec.policy
    if check_schema and (problem := schema_problem(spec.input_schema)):
        yield "args", problem
    if policy.output_schema and (problem := schema_problem(policy.output_schema)):
        yield "output_schema", problem
    for key in ("cache", "defer") if spec.writes else ():
        if getattr(own, key):
            yield key, "applies only to reads. If this tool changes nothing, declare effect: read."
    for key in () if spec.writes else ("key", "idempotency_header", "verify", "undo"):
        if getattr(own, key):
            yield key, "applies only to writes, and this tool is a read."
    if own.idempotency_header and not policy.idempotency_header:
        yield "idempotency_header", "this kind of tool has no way to send one."
    # The stand-in for a mocked target's imported tool takes any argument, as the real ones were never listed.
    is_unlisted = spec.pretence and spec.input_schema.get("additionalProperties") is True
    for key, names in (("bind", own.bind.keys() - policy.bind.keys()), ("key", () if is_unlisted else own.key)):
        for name in names:
            if name not in known and name not in policy.bind:
                yield key, f"the tool has no argument {name!r}.{did_you_mean(name, known)}"
    if policy.cost_limit and policy.cost > policy.cost_limit.amount:
        yield "cost", "is more than the whole cost_limit, so no call could ever run."
    yield from _strangers("bind", policy.bind, ("caller",))
    for link in policy.fallback:
        yield from _strangers("fallback", link.args, ("args", "caller"))
    yield from _strangers("verify", policy.verify and policy.verify.args, ("args", "caller", "key"))
    yield from _strangers("undo", policy.undo and policy.undo.args, ("args", "caller", "result"))


def _strangers(key: str, template: Any, roots: tuple[str, ...]) -> Iterator[Mistake]:
    for path in references(template):
        if path[0] not in roots:
            yield key, f"{{{{{'.'.join(path)}}}}} must start with {' or '.join(roots)}."
        elif path[0] == "caller" and path[1:2] not in (("id",), ("tenant",), ("values",)):
            yield key, f"{{{{{'.'.join(path)}}}}} must name caller.id, caller.tenant or caller.values."


def link_mistakes(spec: ToolSpec, find: Callable[[str], ToolSpec | None]) -> Iterator[Mistake]:
    """What is wrong with the tools that this one names. One that does not exist may yet be added."""
    links: list[tuple[str, Link]] = [("fallback", link) for link in spec.policy.fallback if not spec.writes]
    if spec.policy.verify and spec.writes:
        links.append(("verify", spec.policy.verify))
    for key, link in links:
        if (other := find(link.tool)) and other.writes:
            role = "a read never falls back to a write" if key == "fallback" else "only a read can verify"
            yield key, f"{link.tool} is a write, and {role}. If it changes nothing, declare effect: read."


def dangling_links(spec: ToolSpec, names: Collection[str]) -> Iterator[Mistake]:
    policy = spec.policy
    for key, link in (
        *(("fallback", link) for link in policy.fallback),
        ("verify", policy.verify),
        ("undo", policy.undo),
    ):
        if link and link.tool not in names:
            yield key, f"there is no tool named {link.tool!r}.{did_you_mean(link.tool, names)}"
