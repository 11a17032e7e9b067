"""JSON in and out, with no number rounded on the way."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from pydantic import BaseModel

from langchain_reach.config.errors import validated
from langchain_reach.core.errors import ConfigError
from langchain_reach.schemas.encoding import dumps, loads

M = TypeVar("M", bound=BaseModel)

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


async def body_of(request: Request, shape: type[M]) -> M:
    try:
        return validated(shape, loads(await request.body()), "body")
    except ConfigError as error:
        raise HTTPException(400, str(error)) from None
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON: {error}") from None


def json_response(data: Any) -> Response:
    return Response(dumps(data), headers=_HEADERS, media_type="application/json")
