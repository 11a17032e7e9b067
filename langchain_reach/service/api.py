"""The part of the HTTP API that any token may use."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.pipeline import builtins
from langchain_reach.pipeline.services import Services
from langchain_reach.runtime.threads import in_thread
from langchain_reach.service.bodies import body_of, json_response
from langchain_reach.service.calls import Calls
from langchain_reach.service.clients import Client
from langchain_reach.service.guard import client_of
from langchain_reach.service.wire import CallRequest, answer_of, error_of, tool_of

_TRACEPARENT = re.compile(r"00-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


def _knows(client: Client, name: str) -> bool:
    """A tool that is hidden from a client gets the pipeline's own refusal, which tells nothing about it."""
    return name == builtins.CALL.name or any(spec.name == name for spec in client.access.specs())


def _conflict(client: Client, call: Call, reason: str, headers: dict[str, str]) -> HTTPException:
    """Record a call whose client has an outdated view of the service, and tell it to look again."""
    message = f"Not sent: {reason}."
    client.access.gateway.refuse(call, ToolFailure(ErrorKind.REJECTED, message))
    return HTTPException(409, message, headers)


def client_routes(calls: Calls, services: Services) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.post("/call")
    async def call_tool(request: Request) -> Response:
        """A failed call is a 200 too, so that no proxy or HTTP library sends it again."""
        client, body = client_of(request.scope), await body_of(request, CallRequest)
        call = calls.prepare(client, body.tool, body.args, body.thread, body.seconds)
        call.key = body.key or request.headers.get("Idempotency-Key") or None
        if parent := _TRACEPARENT.fullmatch(request.headers.get("traceparent", "")):
            call.trace_id = parent[1]
        if body.ledger is not None and body.ledger != (own := await calls.ledger_id()):
            if not body.ledger:  # a client's first write only asks which ledger to name
                raise HTTPException(409, "Not sent: name this service's ledger.", {"Reach-Ledger": own})
            raise _conflict(client, call, "this service has another ledger", {"Reach-Ledger": own})
        if body.read_only and calls.may_write(call) and _knows(client, body.tool):
            raise _conflict(client, call, "this tool writes, and was called as a read", {"Reach-Changed": "true"})
        result = await calls.run(client, call, request.is_disconnected)
        answer = answer_of(call, result)
        return await in_thread(json_response, answer) if result.handle else json_response(answer)

    @router.get("/tools")
    async def tools(request: Request) -> Response:
        specs = client_of(request.scope).specs()
        return await in_thread(json_response, {"tools": [tool_of(spec) for spec in specs]})

    @router.get("/search")
    async def search(
        request: Request, query: Annotated[str, Query(max_length=2000)], k: Annotated[int, Query(ge=1, le=100)] = 5
    ) -> Response:
        client = client_of(request.scope)
        specs = await in_thread(client.access.gateway.search, query, k, client.caller, client.access.only)
        return json_response({"tools": [tool_of(spec) for spec in specs]})

    @router.get("/results/{handle}")
    async def result(request: Request, handle: str) -> Response:
        call = calls.prepare(client_of(request.scope), builtins.READ.name, None)
        try:
            value, _, warnings = await services.handles.read(call, handle)
        except ToolFailure as failure:
            failure.sent = True  # a handle that has failed or expired does not show that nothing happened
            return json_response({"ok": False, "value": None, "error": error_of(call, failure)})
        return await in_thread(json_response, {"ok": True, "value": value, "error": None, "warnings": warnings})

    return router
