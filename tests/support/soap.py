"""A one-operation WSDL around any XSD, and envelopes to answer with."""

from pathlib import Path

from tests.support.service import Response

ENVELOPES = {"1.1": "http://schemas.xmlsoap.org/soap/envelope/", "1.2": "http://www.w3.org/2003/05/soap-envelope"}
NAMES = 'xmlns:t="urn:t" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def schema(content, types=""):
    """`Put` and `PutResponse` both have this content, and `Session` is a header."""
    return f"""<schema xmlns="http://www.w3.org/2001/XMLSchema" {NAMES} targetNamespace="urn:t"
        elementFormDefault="qualified">{types}<complexType name="Content">{content}</complexType>
      <element name="Put" type="t:Content"/><element name="PutResponse" type="t:Content"/>
      <element name="Session"><complexType><sequence><element name="token" type="string"/></sequence></complexType>
      </element></schema>"""


def wsdl(xsd, address="http://127.0.0.1:9/"):
    sides = "".join(
        f'<{side}><s:body use="literal"/><s:header message="t:Head" part="session" use="literal"/></{side}>'
        for side in ("input", "output")
    )
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
        {NAMES} targetNamespace="urn:t"><types>{xsd}</types>
      <message name="In"><part name="p" element="t:Put"/></message>
      <message name="Out"><part name="p" element="t:PutResponse"/></message>
      <message name="Head"><part name="session" element="t:Session"/></message>
      <portType name="P"><operation name="Put"><documentation>Put it
        away.</documentation><input message="t:In"/><output message="t:Out"/></operation></portType>
      <binding name="B" type="t:P"><s:binding transport="http://schemas.xmlsoap.org/soap/http"/>
        <operation name="Put"><s:operation soapAction="urn:put"/>{sides}</operation></binding>
      <service name="S"><port name="Main" binding="t:B"><s:address location="{address}"/></port></service>
    </definitions>"""


def declare(reach, service, content="<sequence/>", types="", **keys):
    Path("t.wsdl").write_text(wsdl(schema(content, types)))
    reach.add_target("s", protocol="soap", wsdl="t.wsdl", endpoint=service.url, **keys)


def envelope(body, status=200, version="1.1", header=""):
    text = f'<e:Envelope xmlns:e="{ENVELOPES[version]}" {NAMES}>{header}<e:Body>{body}</e:Body></e:Envelope>'
    return Response(status, text.encode(), {"Content-Type": "text/xml"})


def answer(content="", **keys):
    return envelope(f'<PutResponse xmlns="urn:t">{content}</PutResponse>', **keys)


def mirror(request):
    return Response(200, request.body.replace(b":Put", b":PutResponse"), {"Content-Type": "text/xml"})
