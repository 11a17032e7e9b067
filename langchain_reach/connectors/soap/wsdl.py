"""Loading a WSDL with what it imports, and choosing its port."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lxml import etree
from zeep.wsdl import Document
from zeep.wsdl.bindings.soap import SoapBinding

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.urls import same_origin, web_url
from langchain_reach.connectors.paths import path_of
from langchain_reach.connectors.soap.notes import Notes
from langchain_reach.connectors.soap.parsing import ENCODING, XSD, local, parse
from langchain_reach.connectors.soap.settings import SoapSettings
from langchain_reach.core.errors import ReachError, did_you_mean
from langchain_reach.runtime import background

_MOST_DOCUMENTS = 1000
_SIMPLE = ("string", "boolean", "decimal", "float", "double", "integer", "long", "int", "short", "date", "dateTime")


def _schema(namespace: str, content: str) -> bytes:
    return f'<schema xmlns="{XSD}" xmlns:t="{namespace}" targetNamespace="{namespace}">{content}</schema>'.encode()


# As much of two standard schemas as documents use, so that neither is fetched.
_XML = "".join(f'<attribute name="{name}" type="string"/>' for name in ("lang", "space", "base", "id"))
_STANDARD = {
    "schemas.xmlsoap.org/soap/encoding": _schema(
        ENCODING,
        '<attribute name="arrayType" type="string"/><complexType name="Array"><sequence>'
        '<element name="item" minOccurs="0" maxOccurs="unbounded"/></sequence><attribute ref="t:arrayType"/>'
        '</complexType><complexType name="Struct"><sequence><any maxOccurs="unbounded"/></sequence></complexType>'
        '<simpleType name="base64"><restriction base="base64Binary"/></simpleType>'
        + "".join(f'<simpleType name="{name}"><restriction base="{name}"/></simpleType>' for name in _SIMPLE),
    ),
    "www.w3.org/2001/xml.xsd": (
        f'<schema xmlns="{XSD}" targetNamespace="http://www.w3.org/XML/1998/namespace">{_XML}</schema>'.encode()
    ),
}


def is_remote(location: object) -> bool:
    return str(location).strip().lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Port:
    """zeep's binding, with the address that the WSDL gives for it, if any."""

    binding: Any
    address: str | None
    notes: Notes


class _Source:
    """Stands in for zeep's transport. A file imports only files, and a URL only from its own origin."""

    def __init__(self, target: Target[SoapSettings], client: HttpClient) -> None:
        self._target, self._client = target, client
        wsdl = str(target.settings.wsdl).strip()
        self._home = web_url(wsdl) if is_remote(wsdl) else None
        self.location = wsdl if self._home else path_of(target, wsdl).as_uri()
        self.notes = Notes()
        self._bytes = self._count = 0

    def load(self, location: str) -> bytes:
        if standard := _STANDARD.get(location.partition("://")[2].rstrip("/")):
            return standard
        content = self._read(location)
        self._bytes, self._count = self._bytes + len(content), self._count + 1
        if self._bytes > self._target.limits.document_bytes or self._count > _MOST_DOCUMENTS:
            raise ValueError(f"with its imports, it passes limits.document_bytes or {_MOST_DOCUMENTS:,} documents")
        try:
            root = parse(content)
        except ValueError as error:
            raise ValueError(f"{location.partition('?')[0]}: {error}") from None
        self.notes.take(root)
        return bytes(etree.tostring(root))

    def _read(self, location: str) -> bytes:
        if self._home and is_remote(location) and same_origin(self._home, url := web_url(location)):
            return background.run(self._client.download(url))
        if self._home or is_remote(location):
            raise ValueError(f"it imports {location}, which is elsewhere and is not fetched. Use local copies of both")
        with Path(url2pathname(urlsplit(location).path)).open("rb") as file:
            return file.read(self._target.limits.document_bytes + 1)


def load_port(target: Target[SoapSettings], client: HttpClient) -> Port:
    """Blocks. Raises `ConfigError`, or `ToolFailure` for a URL that cannot be reached."""
    try:
        source: Any = _Source(target, client)
        document = Document(BytesIO(source.load(source.location)), source, base=source.location)
    except ReachError:
        raise
    except Exception as error:  # zeep raises many kinds for a malformed document
        cause = str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"
        raise target.error("wsdl", f"cannot be read: {target.secrets.clean_error(cause)}") from None
    return _choose(target, document, source.notes)


def _choose(target: Target[SoapSettings], document: Any, notes: Notes) -> Port:
    ports = {
        name: Port(port.binding, (port.binding_options or {}).get("address"), notes)
        for service in document.services.values()
        for name, port in service.ports.items()
    } or {local(name): Port(binding, None, notes) for name, binding in document.bindings.items()}
    ports = {name: port for name, port in ports.items() if isinstance(port.binding, SoapBinding)}
    wanted, names = target.settings.port, ", ".join(ports)
    if not ports:
        raise target.error("wsdl", "is not a WSDL 1.1 document with a binding for SOAP over HTTP")
    if wanted is not None and wanted not in ports:
        raise target.error("port", f"the WSDL has {names}.{did_you_mean(wanted, ports)}")
    if wanted is None and len({port.binding.port_name.text for port in ports.values()}) > 1:
        raise target.error("port", f"is required, as the WSDL's ports offer different operations: {names}")
    return ports[wanted or next(iter(ports))]
