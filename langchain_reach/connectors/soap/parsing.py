"""Parsing XML that comes from elsewhere."""

from contextlib import suppress
from typing import Any

from lxml import etree

XSD = "http://www.w3.org/2001/XMLSchema"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
ENCODING = "http://schemas.xmlsoap.org/soap/encoding/"

Node = Any  # an lxml element

_OPTIONS: Any = {"resolve_entities": False, "load_dtd": False, "no_network": True}


class _Prolog:
    """Stops a parser at the root, or at a DOCTYPE before any of its declarations is read."""

    def doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE, and entities are never expanded")

    def start(self, *_: object) -> None:
        raise StopIteration

    def close(self) -> None: ...


def parse(content: bytes, charset: str | None = None) -> Node:
    """The root element. Raises `ValueError`."""
    content = content.lstrip(b" \t\r\n")
    target: Any = _Prolog()
    try:
        with suppress(StopIteration):
            etree.fromstring(content, etree.XMLParser(encoding=charset, target=target, **_OPTIONS))
        # With no entities, size is bounded by the bytes, so one text may be a file of many megabytes.
        parser = etree.XMLParser(encoding=charset, remove_comments=True, remove_pis=True, huge_tree=True, **_OPTIONS)
        return etree.fromstring(content, parser)
    except (etree.XMLSyntaxError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML: {error}") from None


def local(name: str) -> str:
    """A name without its namespace or prefix."""
    return name.rpartition("}")[2].rpartition(":")[2]


def qualified(node: Node, name: str) -> str:
    """`{namespace}name` for a prefixed name in an element's text or attributes."""
    prefix, _, rest = name.strip().rpartition(":")
    namespace = node.nsmap.get(prefix or None)
    return f"{{{namespace}}}{rest}" if namespace else rest
