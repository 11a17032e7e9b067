"""What a WSDL says and zeep does not keep: facets, derived types, documentation and the use of SOAP encoding."""

from collections import defaultdict
from typing import Any

from lxml import etree

from langchain_reach.connectors.soap.parsing import XSD, Node, local, qualified

_WSDL = "http://schemas.xmlsoap.org/wsdl/"
_PREFIXES = {"x": XSD, "w": _WSDL}

Facets = dict[str, list[str]]


class Notes:
    """Reads each document on its way to zeep.

    Attributes:
        derived: The names of the types that extend or restrict a type.
        abstract: The types that cannot be sent themselves.
        documentation: By the names of a port type and its operation.
        encodings: By the names of a binding and its operation, the encoding style of requests that are not literal.
    """

    def __init__(self) -> None:
        self.derived: dict[str, list[str]] = defaultdict(list)
        self.abstract: set[str] = set()
        self.documentation: dict[tuple[str, str], str] = {}
        self.encodings: dict[tuple[str, str], str] = {}
        self._facets: dict[str, Facets] = {}

    def take(self, root: Node) -> None:
        """Take notes, and change the document so that zeep's types lead back to them."""
        for restriction in root.xpath("//x:simpleType/x:restriction", namespaces=_PREFIXES):
            self._label(restriction)
        # zeep makes every member of a choice optional, and so forgets whether the choice may be empty.
        for choice in root.xpath("//x:choice[x:element/@minOccurs='0']", namespaces=_PREFIXES):
            choice.set("minOccurs", "0")
        for kind in root.xpath("//x:schema/x:complexType[@name]", namespaces=_PREFIXES):
            name = etree.QName(kind.getparent().get("targetNamespace"), kind.get("name")).text
            if kind.get("abstract") in {"true", "1"}:
                self.abstract.add(name)
            for step in kind.xpath("x:complexContent/*[@base]", namespaces=_PREFIXES):
                self.derived[qualified(step, step.get("base"))].append(name)
        for operation in root.xpath("w:portType/w:operation[w:documentation]", namespaces=_PREFIXES):
            text = "".join(operation.find(f"{{{_WSDL}}}documentation").itertext())
            self.documentation[_place(operation)] = " ".join(text.split())
        for body in root.xpath("w:binding/w:operation/w:input/*[@use='encoded']", namespaces=_PREFIXES):
            self.encodings[_place(body.getparent().getparent())] = body.get("encodingStyle", "")

    def _label(self, restriction: Node) -> None:
        """zeep makes a class of each simple type, named after its parent element and derived from its base's.

        So a restriction that is given a name and an inner type leaves that name among the type's base classes.
        """
        label = f"facets-{len(self._facets)}"
        facets = self._facets[label] = {}
        for facet in restriction.iterfind("*[@value]"):
            facets.setdefault(local(facet.tag), []).append(facet.get("value"))
        restriction.set("name", label)
        if base := restriction.attrib.pop("base", None):
            for child in list(restriction):
                restriction.remove(child)
            inner = etree.SubElement(restriction, f"{{{XSD}}}simpleType")
            etree.SubElement(inner, f"{{{XSD}}}restriction", base=base)

    def facets(self, kind: Any) -> Facets:
        """Those of a zeep type and its bases. The nearest wins."""
        found: Facets = {}
        for base in reversed(type(kind).__mro__):
            found |= self._facets.get(base.__name__, {})
        return found


def _place(operation: Node) -> tuple[str, str]:
    return operation.getparent().get("name"), operation.get("name")
