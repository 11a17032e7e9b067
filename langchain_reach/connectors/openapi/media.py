"""The request body that an operation takes: which of its media types is sent, and with what schema."""

from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_reach.connectors.http.messages import FORM, JSON
from langchain_reach.connectors.openapi.document import Document, Node, Unusable, mapping, sequence, text
from langchain_reach.connectors.openapi.parameters import Parameter

MULTIPART = "multipart/form-data"

Kind = Literal["json", "form", "multipart", "raw"]


@dataclass
class Media:
    content_type: str
    schema: Any  # as the document has it
    required: bool
    description: str = ""
    encoding: Node = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        return kind_of(self.content_type)


def kind_of(content_type: str) -> Kind:
    media = _bare(content_type)
    if media.endswith(("/json", "+json")) or media.startswith("application/x-amz-json"):
        return "json"
    return "form" if media == FORM else "multipart" if media.startswith("multipart/") else "raw"


def read_media(document: Document, operation: Node, parameters: list[Parameter], wanted: str) -> Media | None:
    """`wanted` is the user's choice of content type, if any."""
    consumes = [text(each) for each in sequence(operation.get("consumes", document.root.get("consumes")))]
    if fields := [each for each in parameters if each.place == "formdata"]:
        return _form(fields, consumes, wanted)
    if body := next((each for each in parameters if each.place == "body"), None):
        offers = [Media(each or JSON, body.schema, body.required, body.description) for each in consumes or [JSON]]
        # The list is often the whole document's, and names forms that only its other operations take.
        offers = [each for each in offers if each.kind in {"json", "raw"}] or offers
    else:
        node = document.resolved(operation.get("requestBody"))
        required, description = node.get("required") in (True, "true"), text(node.get("description"))
        offers = [
            Media(
                text(name), mapping(each).get("schema"), required, description, mapping(mapping(each).get("encoding"))
            )
            for name, each in mapping(node.get("content")).items()
        ]
    if not offers:
        return None
    best = min(offers, key=lambda offer: (_bare(offer.content_type) != _bare(wanted), _rank(document, offer)))
    if wanted:
        best.content_type = wanted
    elif _is_binary(document.resolved(best.schema)):
        if best.kind == "multipart":  # a form needs a name for its file
            best.schema = {"properties": {"file": best.schema}, "required": ["file"]}
    elif _bare(best.content_type) in {"*/*", "application/*", "application/*+json", ""}:
        best.content_type = JSON
    if not (best.content_type.isascii() and best.content_type.isprintable()):
        raise Unusable("the media type of its body cannot go in a header")
    return best


def _form(fields: list[Parameter], consumes: list[str], wanted: str) -> Media:
    kinds = set(map(kind_of, [wanted] if wanted else consumes))
    has_file = any(_is_binary(mapping(each.schema)) or _is_binary(mapping(each.schema).get("items")) for each in fields)
    required = [each.name for each in fields if each.required]
    schema = {"type": "object", "properties": {each.name: each.schema for each in fields}, "required": required}
    content_type = MULTIPART if has_file or ("multipart" in kinds and "form" not in kinds) else FORM
    return Media(content_type, schema, bool(required), encoding={each.name: each.writing for each in fields})


def _rank(document: Document, offer: Media) -> int:
    media = _bare(offer.content_type)
    if media == "application/json-patch+json" and document.resolved(offer.schema).get("type") != "array":
        return 4  # listed beside other kinds of patch, under a schema that describes those
    if offer.kind == "raw" and _is_binary(document.resolved(offer.schema)):
        return -1 if media == "application/octet-stream" else 2
    if media == JSON or media == "*/*":
        return 0 if media == JSON else 2
    return {"json": 1, "form": 3, "multipart": 3, "raw": 5}[offer.kind]


def _is_binary(schema: Any) -> bool:
    return mapping(schema).get("format") == "binary" or mapping(schema).get("type") == "file"


def _bare(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()
