"""An imported operation, with what its entry under `tools` adds."""

from dataclasses import replace

from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.http.messages import Request, add_headers
from langchain_reach.connectors.http.templates import HeaderTemplates, checked_references, fill, scope_of
from langchain_reach.connectors.http.urls import Base, set_pairs, with_query
from langchain_reach.connectors.openapi.blueprint import Blueprint
from langchain_reach.connectors.rest.declared import check_paging, hide_fixed_secrets
from langchain_reach.connectors.rest.settings import RestSettings, RestTool
from langchain_reach.core.errors import did_you_mean


class Imported:
    """Raises `ConfigError`.

    Args:
        entry: Its key under `tools`, and what stands there.
        server: The operation's own address, where it has one and the user has chosen none.
    """

    def __init__(
        self, target: Target[RestSettings], found: Operation, entry: tuple[str, RestTool] | None, server: Base | None
    ) -> None:
        self._blueprint: Blueprint = found.detail
        self._server, self._tool = server, entry and entry[1]
        self.paginate = self._tool.paginate if self._tool else None
        self.per_caller = False
        self.operation = replace(found, detail=self)
        if entry:
            self._adjust(target, f"tools.{entry[0]}", entry[1])

    def _adjust(self, target: Target[RestSettings], key: str, tool: RestTool) -> None:
        blueprint = self._blueprint
        if tool.body is not None or tool.form is not None:
            problem = "the document describes this body. Fix a field with bind, or declare the tool with request."
            raise target.error(f"{key}.{'json' if tool.form is None else 'form'}", problem)
        check_paging(target, key, tool, blueprint.route.method)
        hide_fixed_secrets(target, tool.query)
        # The content type has already chosen the body, which knows its own boundary.
        headers = {name: value for name, value in tool.headers.items() if name.lower() != "content-type"}
        self._headers = HeaderTemplates(target, f"{key}.headers", headers)
        self.per_caller = self._headers.per_caller
        paths = checked_references(target, f"{key}.query", tool.query)
        self._of_caller = tuple(path for path in paths if path[0] == "caller")

        declared = (tool.declared_schema() or {}).get("properties", ())
        used = {path[1] for path in (*paths, *self._headers.paths) if path[0] == "args"}
        known = blueprint.signature.properties
        unsent = [] if blueprint.body and blueprint.body.open else [name for name in declared if name not in used]
        for name in [*unsent, *sorted(used.difference(declared))]:
            if name not in known:
                raise target.error(key, f"the operation has no argument {name!r}.{did_you_mean(name, known)}")

    def build(self, attempt: Attempt, base: Base) -> Request:
        request = self._blueprint.build(attempt, self._server or base)
        if self._tool:
            add_headers(request.headers, self._headers.render(attempt))
            if query := fill(self._tool.query, scope_of(attempt, self._of_caller)):
                request.url = with_query(request.url, set_pairs(request.url.raw_query_string, query))
        return request
