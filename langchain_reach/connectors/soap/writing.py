"""Arguments as elements. zeep's own value objects would drop a `0` or `false` that stands in a choice."""

from decimal import Decimal
from typing import Any

from lxml import etree

from langchain_reach.connectors.soap.layouts import TYPE_KEY, Group, Layout, Layouts, Member
from langchain_reach.connectors.soap.parsing import ENCODING, XSD, XSI, Node
from langchain_reach.connectors.soap.scalars import Scalar, as_text
from langchain_reach.core.errors import ErrorKind, ToolFailure

_TYPE, _NIL = f"{{{XSI}}}type", f"{{{XSI}}}nil"
_BY_VALUE = {bool: "boolean", int: "long", float: "double", Decimal: "decimal", str: "string"}


class Writer:
    """Raises `ToolFailure` for what XML cannot carry, and for a bound value of the wrong shape.

    Args:
        encoded: Whether every element states its type, as SOAP encoding asks.
    """

    def __init__(self, layouts: Layouts, encoded: bool) -> None:
        self._layouts, self._encoded = layouts, encoded

    def fill(self, node: Node, layout: Layout, data: Any, path: str = "") -> None:
        if not isinstance(data, dict):
            raise ValueError("expected an object")
        for member in (*layout.attributes, layout.text):
            if member and data.get(member.key) is not None:
                self._text(node, member, data[member.key], path)
        self._group(node, layout.content, data, path)
        others = {key: value for key, value in data.items() if key not in layout.keys and key != TYPE_KEY}
        if others and not layout.is_open:
            raise _invalid(f"{path}{next(iter(others))}", "is not expected here")
        self._others(node, others, path)

    def _text(self, node: Node, member: Member, value: Any, path: str) -> None:
        kind = self._layouts.of(member.kind)
        try:
            text = kind.write(value) if isinstance(kind, Scalar) else as_text(value)
            if member.tag:
                node.set(member.tag, text)
            else:
                node.text = text
        except ValueError as error:
            raise _invalid(path + member.key, error) from None

    def _group(self, node: Node, group: Group, data: dict[str, Any], path: str) -> None:
        parts = group.parts
        if group.is_choice or not group.least:
            given = {key for key in group.keys if key in data}
            if not given:
                return
            if group.is_choice:
                fitting = [part for part in parts if given.issubset(part.keys)]
                if not fitting:
                    raise _invalid(path + min(given), f"give only one of {', '.join(sorted(given))}")
                parts = [min(fitting, key=lambda part: _missing(part, given))]
        for part in parts:
            if isinstance(part, Group):
                self._group(node, part, data, path)
            elif part.most > 1:
                values = data.get(part.key, [])
                for index, value in enumerate(values if isinstance(values, list) else [values]):
                    self._element(node, part, value, f"{path}{part.key}[{index}]")
            elif part.key in data or (part.least and part.nillable):
                self._element(node, part, data.get(part.key), path + part.key)

    def _element(self, parent: Node, member: Member, value: Any, path: str) -> None:
        try:
            if member.tag is None:
                self.fill(parent, member.kind, value, f"{path}.")
            elif value is None:
                etree.SubElement(parent, member.tag, {_NIL: "true"})
            else:
                self._content(etree.SubElement(parent, member.tag), self._layouts.of(member.kind), value, path)
        except ValueError as error:
            raise _invalid(path, error) from None

    def _content(self, node: Node, kind: Layout | Scalar | None, value: Any, path: str) -> None:
        stated = self._encoded
        if kind is None and isinstance(value, dict):
            self._others(node, value, f"{path}.")
        elif not isinstance(kind, Layout):
            node.text = kind.write(value) if kind else as_text(value)
            if stated or kind is None:
                node.set(_TYPE, etree.QName(XSD, kind.base if kind else _BY_VALUE[type(value)]))
        elif kind.item is not None:
            self._array(node, kind, value, path)
        else:
            if isinstance(value, dict) and TYPE_KEY in value:
                kind, stated = self._layouts.variants(kind).get(value[TYPE_KEY], kind), True
            if stated and kind.name:
                node.set(_TYPE, etree.QName(kind.name))
            self.fill(node, kind, value, f"{path}.")

    def _array(self, node: Node, layout: Layout, values: Any, path: str) -> None:
        item = self._layouts.of(layout.item)
        name = f"{{{XSD}}}{item.base}" if isinstance(item, Scalar) else (item and item.name) or f"{{{XSD}}}anyType"
        node.set(_TYPE, etree.QName(ENCODING, "Array"))
        attribute = f"{{{ENCODING}}}arrayType"
        node.set(attribute, etree.QName(name))  # lxml declares a prefix, and writes the name with it
        node.set(attribute, f"{node.get(attribute)}[{len(values)}]")
        self._group(node, Group([Member("item", "item", layout.item, 0, len(values) + 2)]), {"item": values}, path)

    def _others(self, node: Node, data: dict[str, Any], path: str) -> None:
        """What the schema leaves open goes in the namespace of the element around it."""
        namespace = etree.QName(node).namespace
        for key, values in data.items():
            if key.startswith("{"):
                raise _invalid(path + key, "is not a name that XML allows")
            member = Member(key, f"{{{namespace}}}{key}" if namespace else key, None)
            for value in values if isinstance(values, list) else [values]:
                self._element(node, member, value, path + key)


def _missing(part: Member | Group, given: set[str]) -> int:
    """How many elements a branch requires that were not given."""
    if given.isdisjoint(part.keys) and not part.least:
        return 0
    if isinstance(part, Member):
        return part.key not in given
    counts = [_missing(inner, given) for inner in part.parts]
    return min(counts, default=0) if part.is_choice else sum(counts)


def _invalid(path: str, problem: object) -> ToolFailure:
    return ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"{path}: {problem}.")
