"""The forms in which the models reply. That of a plan is made from the tools on offer."""

from collections.abc import Sequence
from typing import Any, get_args

from langchain_reach.adapters.views import view_of
from langchain_reach.core.spec import ToolSpec
from langchain_reach.plans.plan import Operator

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_ID: Schema = {"type": "string", "pattern": "^s[0-9]{1,3}$"}
_REFERENCE: Schema = {"type": "string", "pattern": '^[{][{](s[0-9]{1,3}|item)([.][^.{}" ]+)*[}][}]$'}
_SCALARS = ("string", "number", "boolean")


def _object(properties: Schema, *required: str) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _closed(schema: Schema) -> Schema:
    return {**schema, "additionalProperties": False}


def _form(title: str, description: str, properties: Schema, *required: str) -> Schema:
    return {"title": title, "description": description, **_object(properties, *required)}


def plan_schema(specs: Sequence[ToolSpec], *, search: bool, constrained: bool) -> Schema:
    """Where decoding follows the schema, each tool is tied to its arguments. Elsewhere it is read, so it is short."""
    reference = _REFERENCE if constrained else _TEXT
    value = {"anyOf": [{"type": kind} for kind in _SCALARS]}
    when = _object({"left": reference, "op": {**_TEXT, "enum": list(get_args(Operator))}, "right": value}, *_WHEN)
    expects = _object({"type": {**_TEXT, "enum": [*_SCALARS, "integer", "array"]}, "enum": _list_of(_TEXT)}, "type")
    control, judging = {"for_each": reference, "when": when}, {"judge": _TEXT, "expects": expects}
    if constrained:
        calls = [
            _object({"id": _ID, "tool": _one_of([spec.name]), "args": args_schema(spec), **control}, *_CALL)
            for spec in specs
        ]
        step = {"anyOf": [*map(_closed, calls), _closed(_object({"id": _ID, **judging}, "id", *judging))]}
    else:
        # The prompt's line for a tool says all there is to say of most arguments.
        details = [view_of(spec)[1] | {"description": f"For {spec.name}"} for spec in specs if _needs_detail(spec)]
        free = {"type": "object", "additionalProperties": True}
        call = {
            "tool": _one_of([spec.name for spec in specs]),
            "args": {"anyOf": [*details, free]} if details else free,
        }
        step = _object({"id": _TEXT, **(call if specs else {}), **control, **judging}, "id")
    others = dict.fromkeys(("answer", "question", *(["search"] if search else [])), _TEXT)
    form = _form("Plan", "The plan.", {"steps": _list_of(step), "atomic": {"type": "boolean"}, **others}, "steps")
    return _closed(form) if constrained else form


_WHEN = ("left", "op", "right")
_CALL = ("id", "tool", "args")


def args_schema(spec: ToolSpec) -> Schema:
    """A tool's arguments, where a reference may stand for any value."""
    return _with_references(view_of(spec)[1])


def _with_references(schema: Schema) -> Schema:
    if "properties" in schema:
        members = {name: _or_reference(member) for name, member in schema["properties"].items()}
        return {"additionalProperties": False, **schema, "properties": members}
    return {**schema, "items": _or_reference(schema["items"])} if schema.get("items") else schema


def _or_reference(schema: Schema) -> Schema:
    free_text = schema.get("type") == "string" and schema.keys() <= {"type", "description", "minLength"}
    return schema if free_text or not schema else {"anyOf": [_with_references(schema), _REFERENCE]}


def _needs_detail(spec: ToolSpec) -> bool:
    members = view_of(spec)[1].get("properties", {}).values()
    return any(each.keys() - {"type", "minLength"} or each.get("type") == "object" for each in members)


def _one_of(names: list[str]) -> Schema:
    return {**_TEXT, "enum": names}


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def judgement_schema(expects: Schema | None) -> Schema:
    inner = dict(expects or _TEXT)
    definitions = {key: inner.pop(key) for key in ("$defs", "definitions") if key in inner}
    return _form("Judgement", "Your judgement.", {"value": inner}, "value") | definitions


def mending_schema(spec: ToolSpec) -> Schema:
    return _form("Mending", "The corrected arguments, if there are any.", {"args": args_schema(spec)})


VERDICT = _form(
    "Verdict",
    "Your verdict on the draft.",
    {"verdict": _one_of(["accept", "redraft", "replan"]), "quote": _TEXT, "reason": _TEXT},
    "verdict",
)
