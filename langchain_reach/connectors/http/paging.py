"""Joining the pages of a list."""

import re
from dataclasses import replace
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from langchain_reach.connectors.http.messages import FORM, Request, Response, Send, Trip
from langchain_reach.connectors.http.redirects import as_get
from langchain_reach.connectors.http.replies import value_of
from langchain_reach.connectors.http.settings import Paginate
from langchain_reach.connectors.http.urls import read_pairs, resolve, same_origin, set_pairs, with_query
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.schemas.encoding import dumps, loads

_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = re.compile(r';\s{0,9}rel\s{0,9}=\s{0,9}(?:"([^"]*)"|([^\s;,]+))', re.IGNORECASE)


class _CutShort(Exception):
    """Why the next page is not fetched."""


class Pages:
    """One call's way through a list. `fetch` sends a request and follows its redirects."""

    def __init__(self, settings: Paginate, request: Request) -> None:
        self._settings, self._first = settings, request
        self._param = settings.param or settings.page or settings.offset or ""
        self._is_form = request.headers.get("Content-Type", "").startswith(FORM)
        query = read_pairs(request.url.raw_query_string)
        usual = "query" if request.method in {"GET", "HEAD", "DELETE"} or self._param in query else "body"
        self._body = self._read_body() if self._param and (settings.send_in or usual) == "body" else None
        self._position: Any = (query if self._body is None else self._body).get(self._param)
        self._seen = {str(self._position if self._param else request.url)}

    async def collect(self, trip: Trip, fetch: Send) -> Reply:
        settings, items, previous = self._settings, list[Any](), None
        request: Request | None = self._start()
        try:
            for number in range(1, 2 if trip.writes else settings.max_pages + 1):
                assert request is not None
                response = await fetch(request, trip)
                page = await value_of(response)
                trip.doubt = True
                found = [] if page is None else _search(settings.items, page)
                if not isinstance(found, list):
                    if number > 1:
                        raise _CutShort(f"page {number} has no list at {settings.items!r}: {dumps(page)[:65_536]}")
                    # Whole, so that an error sent with a 200 is seen for what it is.
                    return Reply(
                        page, warnings=(f"No list at {settings.items!r}, so this is the first reply as it is.",)
                    )
                if found and found == previous:
                    raise _CutShort("the server sent the same page twice")
                items += found
                previous = found
                if (request := self._after(response, page, len(found))) is None:
                    return Reply(items)
            raise _CutShort(f"paging stopped at its limit of {number} pages. Narrow the request to see the rest")
        except _CutShort as reason:
            return Reply(items, warnings=(f"The list was cut short after {len(items)} items: {reason}.",))

    def _read_body(self) -> dict[str, Any] | None:
        body = self._first.body
        if not body:
            return {}
        fields = read_pairs(body.decode()) if self._is_form else loads(body)
        return fields if isinstance(fields, dict) else None

    def _start(self) -> Request:
        settings = self._settings
        if not (settings.page or settings.offset):
            return self._first
        if self._position is None:
            self._position = settings.start if settings.start is not None else 1 if settings.page else 0
        try:
            self._position = int(self._position)
        except (TypeError, ValueError):
            raise ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"{self._param}: expected a whole number") from None
        return self._at(self._position)

    def _after(self, response: Response, page: Any, count: int) -> Request | None:
        settings = self._settings
        if settings.more and not _search(settings.more, page):
            return None
        if settings.page or settings.offset:
            self._position += 1 if settings.page else count
            return self._at(self._position) if count else None
        pointer = _search(settings.next, page) if settings.next else _next_link(response)
        if not pointer:
            if settings.more:
                raise _CutShort("the server has more, but did not say where")
            return None
        if settings.param:
            self._visit(pointer)
            return self._at(pointer)
        url = resolve(response.url, pointer) if isinstance(pointer, str) else None
        if url is None or not same_origin(url, self._first.url):
            raise _CutShort("the link to the next page does not lead to the same origin")
        self._visit(url)
        return replace(as_get(self._first), url=url)

    def _visit(self, position: Any) -> None:
        if str(position) in self._seen:
            raise _CutShort("the server repeated a cursor")
        self._seen.add(str(position))

    def _at(self, position: Any) -> Request:
        first, change = self._first, {self._param: position}
        if self._body is None:
            return replace(first, url=with_query(first.url, set_pairs(first.url.raw_query_string, change)))
        if self._is_form:
            return replace(first, body=set_pairs((first.body or b"").decode(), change).encode())
        first.headers.setdefault("Content-Type", "application/json")
        return replace(first, body=dumps(self._body | change).encode())


def _search(expression: str, page: Any) -> Any:
    try:
        return jmespath.search(expression, page)
    except JMESPathError:
        raise ToolFailure(ErrorKind.INVALID_RESULT, f"A page does not fit {expression!r}.", sent=True) from None


def _next_link(response: Response) -> str | None:
    for link in _LINK.finditer(",".join(response.headers.getall("Link", ()))):
        if (relation := _RELATION.search(link[2])) and "next" in (relation[1] or relation[2] or "").lower().split():
            return link[1]
    return None
