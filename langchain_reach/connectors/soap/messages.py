"""One operation: its arguments as an envelope, and its answer as data."""

from typing import Any
from uuid import uuid4

from lxml import etree
from zeep import ns
from zeep.wsdl.bindings import Soap12Binding

from langchain_reach.connectors.soap.layouts import Group, Layout, Layouts, Member
from langchain_reach.connectors.soap.parsing import XSD, XSI, Node, local
from langchain_reach.connectors.soap.reading import Reader
from langchain_reach.connectors.soap.writing import Writer


class Message:
    """A request or an answer, as one object: the members of its body, and then its headers.

    Args:
        message: zeep's, or None if the operation has none.

    Attributes:
        wrapper: The element around the body's members. None if they stand right in the body.
    """

    def __init__(self, message: Any, layouts: Layouts) -> None:
        element, header = getattr(message, "body", None), getattr(message, "header", None)
        kind = None if element is None else layouts.of(element.type)
        self.wrapper: str | None = None
        if element is None:
            self.body = Layout(Group([]))
        elif isinstance(kind, Layout) and kind.item is None and not layouts.variants(kind):
            self.body, self.wrapper = kind, None if message._is_body_wrapped else element.qname.text
        else:
            self.body = Layout(Group([Member(element.name, element.qname.text, element.type)]))
        parts = [] if header is None else header.type.elements
        members = [
            Member(f"{name}_header" if name in self.body.keys else name, part.qname.text, part.type, least=0)
            for name, part in parts
        ]
        self.header, body = Layout(Group([*members])), self.body
        self.whole = Layout(Group([body.content, *members]), None, body.attributes, body.text, body.is_open)


class Exchange:
    """The `detail` of a SOAP operation.

    Attributes:
        headers: For HTTP.
    """

    def __init__(self, operation: Any, layouts: Layouts, encoding: str | None) -> None:
        self.request, self.answer = Message(operation.input, layouts), Message(operation.output, layouts)
        self._layouts, self._writer = layouts, Writer(layouts, encoding is not None)
        self._encoding = encoding
        self._is_rpc = operation.style == "rpc"
        self._addressing = operation.abstract.wsa_action
        self._namespace = operation.binding.nsmap["soap-env"]
        action = f'"{operation.soapaction or ""}"'
        self.headers = {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": action}
        if isinstance(operation.binding, Soap12Binding):
            parameter = f"; action={action}" if operation.soapaction else ""
            self.headers = {"Content-Type": f"application/soap+xml; charset=utf-8{parameter}"}
        self.headers["Accept"] = "text/xml, application/soap+xml, multipart/related"

    def envelope(self, args: dict[str, Any], address: str) -> Node:
        soap, request = f"{{{self._namespace}}}", self.request
        envelope = etree.Element(f"{soap}Envelope", nsmap={"soap": self._namespace, "xsi": XSI, "xsd": XSD})
        in_header = {key: value for key, value in args.items() if key in request.header.keys}
        if in_header or self._addressing:
            header = etree.SubElement(envelope, f"{soap}Header")
            self._writer.fill(header, request.header, in_header)
            addressing = {"Action": self._addressing, "MessageID": uuid4().urn, "To": address}
            for name, text in addressing.items() if self._addressing else ():
                etree.SubElement(header, f"{{{ns.WSA}}}{name}").text = text
        node = etree.SubElement(envelope, f"{soap}Body")
        if request.wrapper:
            node = etree.SubElement(node, request.wrapper)
        if self._encoding:
            node.set(f"{soap}encodingStyle", self._encoding)
        self._writer.fill(node, request.body, {key: value for key, value in args.items() if key not in in_header})
        return envelope

    def read(self, envelope: Node, body: Node) -> Any:
        """Raises `ValueError` if this is not the operation's answer."""
        answer, reader, node = self.answer, Reader(self._layouts, body), body
        if answer.wrapper:
            # The name of an rpc answer's wrapper has no meaning.
            if not len(body) or not (self._is_rpc or local(body[0].tag) == local(answer.wrapper)):
                raise ValueError(f"its body has no {local(answer.wrapper)}")
            node = body[0]
        data = reader.value(node, answer.body)
        for member in answer.header.members:
            if (found := envelope.find(f"{{*}}Header/{member.tag}")) is not None:
                data = {**(data or {}), member.key: reader.value(found, self._layouts.of(member.kind))}
        return data
