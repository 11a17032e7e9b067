"""Writing a request's body from a call's arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from langchain_reach.connectors.http.escaping import refusal
from langchain_reach.connectors.http.messages import JSON
from langchain_reach.connectors.openapi.document import Node, mapping
from langchain_reach.connectors.openapi.media import Media
from langchain_reach.connectors.openapi.parameters import style_of
from langchain_reach.connectors.openapi.styles import Pair, Style, own_pairs
from langchain_reach.connectors.openapi.uploads import Part, multipart, read_upload
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.validation import Validator


class Field(NamedTuple):
    style: Style
    content_type: str = ""
    upload: bool = False


@dataclass
class Body:
    """
    Attributes:
        argument: The one that holds all of it. With none, it is made of `fields`.
        fields: By argument.
        withheld: The fields that no call may set.
        open: Whether arguments that the operation does not list go into it.
        raw: Whether `argument` is the content as it is sent.
        schema: What it must also fit as a whole, where the arguments' own schema cannot say that.
    """

    media: Media
    argument: str | None = None
    fields: dict[str, Field] = field(default_factory=dict)
    withheld: set[str] = field(default_factory=set)
    open: bool = False
    raw: bool = False
    schema: Node | None = None

    def write(self, args: Mapping[str, Any], extras: Mapping[str, Any]) -> tuple[str, bytes] | None:
        """The content type and the bytes, or None for a request without a body."""
        kind, content_type = self._kind, self.media.content_type
        if self.argument is None:
            members = [(each, args[argument]) for argument, each in self.fields.items() if argument in args]
            members += self._unlisted(extras) if self.open else ()
            if not members and not self.media.required:
                return None
            value: Any = {each.style.name: member for each, member in members}
            if self.schema and (problems := self._validator.problems(value)):
                raise refusal("The fields of the body do not go together", "; ".join(problems))
        elif self.argument in args:
            value = args[self.argument]
            members = list(self._unlisted(mapping(value))) if kind in {"form", "multipart"} else []
        else:
            return None

        if kind == "json":
            return content_type, dumps(value).encode()
        if kind == "raw":
            part = read_upload("", "body", value, content_type)
            return part.content_type, part.content
        if kind == "form":
            pairs = (each.style.encode(pair) for each, member in members for pair in self._pairs(each, member))
            return content_type, "&".join(pairs).encode()
        boundary, content = multipart([part for each, member in members for part in self._parts(each, member)])
        return f"{content_type.partition(';')[0]}; boundary={boundary}", content

    @cached_property
    def _kind(self) -> str:
        return "raw" if self.raw else self.media.kind

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self.schema)

    @cached_property
    def _taken(self) -> frozenset[str]:
        names = [*(each.style.name for each in self.fields.values()), *self.withheld]
        return frozenset(name.lower() for name in names if name) | ({"_method"} if self._kind != "json" else set())

    def _unlisted(self, values: Mapping[str, Any]) -> Iterator[tuple[Field, Any]]:
        for name, value in values.items():
            if name.lower().partition("[")[0] in self._taken:
                raise refusal(name, "cannot be set under this name")
            yield Field(style_of(name, name, mapping(self.media.encoding.get(name)), "plain")), value

    def _pairs(self, each: Field, value: Any) -> list[Pair]:
        return own_pairs(each.style, value, self._taken, writes=True)

    def _parts(self, each: Field, value: Any) -> Iterator[Part]:
        style, items = each.style, value if isinstance(value, list) else [value]
        if each.upload:
            given = (item for item in items if item is not None)
            yield from (read_upload(style.name, style.argument, item, each.content_type) for item in given)
            return
        is_json = style.style == "json" or (style.style == "plain" and any(isinstance(i, dict | list) for i in items))
        declared = each.content_type if each.content_type.isprintable() and "*" not in each.content_type else ""
        for name, texts in self._pairs(each, value):
            content_type = declared.partition(",")[0] or (JSON if is_json else "")
            yield Part(name, style.delimiter.join(texts).encode(), content_type)
