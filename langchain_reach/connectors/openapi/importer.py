"""From a document to its operations."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from langchain_reach.connectors.base import Operation
from langchain_reach.connectors.http.messages import EFFECTS
from langchain_reach.connectors.openapi.blueprint import Blueprint
from langchain_reach.connectors.openapi.body_arguments import add_body
from langchain_reach.connectors.openapi.document import Document, Node, Unusable, mapping, text
from langchain_reach.connectors.openapi.media import kind_of, read_media
from langchain_reach.connectors.openapi.parameters import PLACES, Supplied, read_parameters
from langchain_reach.connectors.openapi.routes import Route, introduce
from langchain_reach.connectors.openapi.schemas import Schemas
from langchain_reach.connectors.openapi.signature import Signature
from langchain_reach.schemas.names import distinct_name


class _Entry(NamedTuple):
    route: Route
    item: Node
    operation: Node


class Importer:
    """
    Attributes:
        skipped: Each operation or path that could not be used, with the reason.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._inputs, self._outputs = Schemas(document, "readOnly"), Schemas(document, "writeOnly")
        self.skipped: list[str] = []

    def operations(self, supplied_to: Callable[[str], Supplied]) -> list[Operation]:
        """Each has a `Blueprint` as its detail. `supplied_to` is asked with an operation's name."""
        entries = list(self._entries())
        introduce(entry.route for entry in entries)
        operations = []
        for name, entry in zip(_names(entries), entries, strict=True):
            try:
                operations.append(self._operation(name, entry, supplied_to(name)))
            except Unusable as error:
                self.skipped.append(f"{name} ({entry.route}): {error}")
            except RecursionError:
                self.skipped.append(f"{name} ({entry.route}): its schemas are nested too deeply")
        return operations

    def _entries(self) -> Iterator[_Entry]:
        for key, node in mapping(self._document.root.get("paths")).items():
            if str(key).startswith("x-"):
                continue
            try:
                item = self._document.resolved(node)
            except Unusable as error:
                self.skipped.append(f"{key}: {error}")
                continue
            for method, operation in item.items():
                if str(method).upper() in EFFECTS or method == "trace":
                    route = Route(method, str(key))
                    try:
                        if not isinstance(operation, dict):
                            raise Unusable("an operation must be a mapping")
                        yield _Entry(route, item, self._document.resolved(operation))
                    except Unusable as error:
                        self.skipped.append(f"{route}: {error}")

    def _operation(self, name: str, entry: _Entry, supplied: Supplied) -> Operation:
        route, item, operation = entry
        route.check()
        if route.method not in EFFECTS:
            raise Unusable("TRACE only echoes a request, with its credentials")
        signature = Signature(supplied)
        blueprint = Blueprint(route, signature, operation.get("servers") or item.get("servers"))
        parameters = read_parameters(self._document, route, item, operation)
        for place in PLACES:
            for each in (each for each in parameters if each.place == place):
                if supplied.covers(place, each.name, each.description):
                    blueprint.withheld.add(each.name.lower())
                else:
                    schema = self._inputs.convert(each.schema, signature.uses)
                    argument = signature.add(place, each.name, schema, each.required, each.description)
                    blueprint.styles[place].append(each.style(argument))
        if media := read_media(self._document, operation, parameters, supplied.content_type):
            blueprint.body = add_body(signature, self._inputs, media)
        return Operation(
            name,
            _description(entry),
            self._inputs.standalone(signature.schema(), signature.uses),
            EFFECTS[route.method],
            self._output(operation),
            blueprint,
            header_arguments={style.name.lower(): style.argument for style in blueprint.styles["header"]},
        )

    def _output(self, operation: Node) -> Node | None:
        """The schema of the first success that has one. It only informs, so a broken one is left out."""
        responses = mapping(operation.get("responses"))
        try:
            for status in sorted((status for status in responses if str(status).startswith("2")), key=str):
                response = self._document.resolved(responses[status])
                offers = (each for name, each in mapping(response.get("content")).items() if _may_be_json(str(name)))
                uses: set[str] = set()
                if schema := self._outputs.convert(mapping(next(offers, response)).get("schema"), uses):
                    return self._outputs.standalone(schema, uses)
        except (Unusable, RecursionError):
            pass
        return None


def _may_be_json(content_type: str) -> bool:
    return content_type == "*/*" or kind_of(content_type) == "json"


def _names(entries: list[_Entry]) -> list[str]:
    """All that share a name get their routes added, so that no name depends on the order in the document."""
    names = [text(entry.operation.get("operationId")) or entry.route.slug for entry in entries]
    for last_resort in (False, True):
        uses = Counter(names)
        for index, (name, (route, _, _)) in enumerate(zip(names, entries, strict=True)):
            if uses[name] > 1:
                plain = name if name == route.slug else f"{name}_{route.slug}"
                names[index] = f"{name}_{distinct_name(repr((route.method, route.key)))[-8:]}" if last_resort else plain
    return names


def _description(entry: _Entry) -> str:
    own = [text(entry.operation.get(key)) for key in ("summary", "description")]
    summary, details = own if any(own) else [text(entry.item.get(key)) for key in ("summary", "description")]
    both = details if details.startswith(summary) else f"{summary}\n\n{details}".strip()
    return ("Deprecated. " if entry.operation.get("deprecated") is True else "") + (both or str(entry.route))
