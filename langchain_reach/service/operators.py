"""The part of the HTTP API that needs an operator's token, as it shows every caller's calls."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from langchain_reach.core.clock import Clock
from langchain_reach.reach import Reach
from langchain_reach.service import activity, metrics
from langchain_reach.service.bodies import body_of, json_response
from langchain_reach.service.guard import client_of
from langchain_reach.service.wire import SettleRequest


class _Filters(BaseModel, extra="forbid"):
    limit: int = Field(default=100, ge=1, le=10_000)
    since: float | None = None
    trace_id: str | None = None
    thread: str | None = None
    caller: str | None = None
    tool: str | None = None
    target: str | None = None
    outcome: str | None = None


async def _operators_only(request: Request) -> None:
    if not client_of(request.scope).operator:
        raise HTTPException(403, "This needs an operator's token: one with `operator: true` in serve.tokens.")


def operator_routes(reach: Reach, clock: Clock) -> APIRouter:
    router = APIRouter(dependencies=[Depends(_operators_only)])

    @router.get("/v1/log")
    async def log(filters: Annotated[_Filters, Query()]) -> Response:
        return json_response({"records": await reach.alog(**filters.model_dump())})

    @router.get("/v1/activity")
    async def recent(seconds: Annotated[int, Query(ge=60, le=31 * 86_400)] = 3600) -> Response:
        now = clock.now()
        records = await reach.alog(since=now - seconds, limit=activity.MOST_RECORDS)
        return json_response(activity.summary(records, now - seconds, now))

    @router.get("/v1/stats")
    async def stats() -> Response:
        return json_response({"tools": reach.stats()})

    @router.get("/v1/health")
    async def health(probe: bool = False) -> Response:
        return json_response({"targets": await reach.ahealth(probe=probe)})

    @router.get("/v1/writes")
    async def writes() -> Response:
        return json_response({"writes": [asdict(write) for write in await reach.aunsettled()]})

    @router.post("/v1/writes/{write_id}/settle")
    async def settle(request: Request, write_id: str) -> Response:
        await reach.asettle(write_id, happened=(await body_of(request, SettleRequest)).happened)
        return json_response({"ok": True})

    @router.get("/metrics")
    async def prometheus() -> Response:
        return Response(await metrics.exposition(reach), media_type=metrics.MEDIA_TYPE)

    return router
