"""The request for one call of an imported operation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from multidict import CIMultiDict

from langchain_reach.connectors.base import Attempt
from langchain_reach.connectors.http.messages import Request
from langchain_reach.connectors.http.urls import Base
from langchain_reach.connectors.openapi.bodies import Body
from langchain_reach.connectors.openapi.parameters import PLACES
from langchain_reach.connectors.openapi.routes import Route
from langchain_reach.connectors.openapi.signature import Signature
from langchain_reach.connectors.openapi.styles import Style, own_pairs


@dataclass
class Blueprint:
    """
    Attributes:
        servers: The operation's own, as the document has them.
        styles: The parameters that a call sets, by place.
        withheld: The lower-case names of those that it cannot.
    """

    route: Route
    signature: Signature
    servers: Any
    styles: dict[str, list[Style]] = field(default_factory=lambda: {place: [] for place in PLACES})
    withheld: set[str] = field(default_factory=set)
    body: Body | None = None

    def build(self, attempt: Attempt, base: Base) -> Request:
        args, styles, signature = attempt.args, self.styles, self.signature
        if signature.twins and (bound := attempt.spec.policy.bind):
            # A bound name is bound in every place, or the model could name another user in the body.
            args = args | {
                twin: args[name] for twin, name in signature.twins.items() if name in bound and twin not in bound
            }
        path = self.route.fill({style.name: style.in_path(args.get(style.argument)) for style in styles["path"]})
        query = self._pairs("query", args, attempt.spec.writes)
        headers: CIMultiDict[str] = CIMultiDict()
        for style in styles["header"]:
            if (value := args.get(style.argument)) is not None:
                headers[style.name] = style.in_header(value)
        if cookies := self._pairs("cookie", args, attempt.spec.writes):
            headers["Cookie"] = "; ".join(cookies)
        content = None
        if self.body:
            extras = {name: args[name] for name in args if name not in self._known} if self.body.open else {}
            if written := self.body.write(args, extras):
                headers["Content-Type"], content = written
        url = base.at(path, "&".join([self.route.query, *query] if self.route.query else query))
        return Request(self.route.method, url, headers, content)

    def _pairs(self, place: str, args: dict[str, Any], writes: bool) -> list[str]:
        given = (style for style in self.styles[place] if style.argument in args)
        return [
            style.encode(pair)
            for style in given
            for pair in own_pairs(style, args[style.argument], self._taken, writes)
        ]

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset((*self.signature.properties, *self.signature.twins))

    @cached_property
    def _taken(self) -> frozenset[str]:
        """Many servers look for a name in the query, the path and the form alike, and some let `_method` route."""
        supplied = self.signature.supplied
        names = [style.name for place in ("path", "query", "cookie") for style in self.styles[place]]
        names += [name for place, name in supplied.names if place != "header"]
        names += [pair.partition("=")[0] for pair in self.route.query.split("&")]
        return frozenset(name.lower() for name in (*names, *self.withheld, *supplied.maybe_bound, "_method"))
