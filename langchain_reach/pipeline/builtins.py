"""The tools that the package brings itself: `reach_read`, `reach_search` and `reach_call`."""

from dataclasses import replace
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.gateway import Gateway
from langchain_reach.core.policy import combine
from langchain_reach.core.result import Reply
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.handles import Handles
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.paging import page
from langchain_reach.schemas.portable import portable_description, portable_schema


def _spec(name: str, description: str, required: str, /, **properties: dict[str, Any]) -> ToolSpec:
    schema = {"type": "object", "properties": properties, "required": [required]}
    return ToolSpec(name, name, description, "reach", "read", schema, combine([]))


_SEARCH = _spec(
    "reach_search",
    "Find tools by what they do. There are more than you see: search before you say that something cannot be done.",
    "query",
    query={"type": "string", "description": "The job to be done, in a few words."},
    limit={"type": "integer", "minimum": 1, "maximum": 20},
)
# The best match always comes with its parameters, which alone may take 16,000 characters.
SEARCH = replace(_SEARCH, policy=_SEARCH.policy.model_copy(update={"max_chars": 30_000}))
CALL = _spec(
    "reach_call",
    "Call a tool that reach_search has found.",
    "name",
    name={"type": "string"},
    args={"type": "object", "additionalProperties": True, "description": "The tool's arguments."},
)
READ = _spec(
    "reach_read",
    "Read a large or pending result by its handle, filtered or a page at a time.",
    "handle",
    handle={"type": "string"},
    select={"type": "string", "description": "JMESPath, such as [?city=='Oslo'].name or [?id==`7`]"},
    offset={"type": "integer", "minimum": 0},
    limit={"type": "integer", "minimum": 1},
)

SPECS = {spec.name: spec for spec in (READ, SEARCH, CALL)}


async def read(call: Call, handles: Handles) -> Reply:
    args = call.args
    data, max_chars, warnings = await handles.read(call, args["handle"])
    part = (args.get("select") or None, args.get("offset", 0), args.get("limit"))
    try:
        text = await in_thread(page, data, args["handle"], *part, max_chars)
    except ValueError as error:
        raise ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"select: {error}") from None
    fits = len(text) + sum(len(warning) + 8 for warning in warnings) <= max_chars
    return Reply(text, warnings=tuple(warnings) if fits else (), text=text, source=READ.name)


async def search(call: Call, gateway: Gateway) -> Reply:
    """Each tool comes with its parameters while there is room. Searching for its name gives them all."""
    specs = await in_thread(gateway.search, call.args["query"], call.args.get("limit", 5), call.caller, call.only)
    found: list[dict[str, Any]] = [
        {"name": spec.name, "description": portable_description(spec.description)[:300]} for spec in specs
    ]
    room = _SEARCH.policy.max_chars - len(dumps(found))
    for spec, item in zip(specs, found, strict=True):
        parameters = portable_schema(spec.input_schema)
        size = len(dumps(parameters)) + len(',"parameters":')
        if size <= room or item is found[0]:
            item["parameters"], room = parameters, room - size
    notes = () if found else ("No tool matches. Try other words.",)
    return Reply(found, warnings=notes, text=dumps(found), source=SEARCH.name)
