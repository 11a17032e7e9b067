"""The shop's stock as a SOAP 1.1 service. It is small enough to need no SOAP library."""

import sqlite3
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from fastapi import APIRouter, Request, Response

from langchain_reach.connectors.http.xml_data import read_xml

PATH = "/soap/stock"

_WSDL = """<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:s="urn:shop:stock" targetNamespace="urn:shop:stock">
  <types>
    <xs:schema targetNamespace="urn:shop:stock" elementFormDefault="qualified">
      <xs:element name="CheckStock">
        <xs:complexType><xs:sequence><xs:element name="sku" type="xs:string"/></xs:sequence></xs:complexType>
      </xs:element>
      <xs:element name="CheckStockResponse">
        <xs:complexType><xs:sequence>
          <xs:element name="sku" type="xs:string"/>
          <xs:element name="name" type="xs:string"/>
          <xs:element name="quantity" type="xs:int"/>
        </xs:sequence></xs:complexType>
      </xs:element>
    </xs:schema>
  </types>
  <message name="In"><part name="parameters" element="s:CheckStock"/></message>
  <message name="Out"><part name="parameters" element="s:CheckStockResponse"/></message>
  <portType name="Stock">
    <operation name="CheckStock">
      <documentation>How many of a product the warehouse holds.</documentation>
      <input message="s:In"/><output message="s:Out"/>
    </operation>
  </portType>
  <binding name="StockSoap" type="s:Stock">
    <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="CheckStock">
      <soap:operation soapAction="urn:shop:stock:CheckStock"/>
      <input><soap:body use="literal"/></input><output><soap:body use="literal"/></output>
    </operation>
  </binding>
  <service name="Warehouse">
    <port name="StockSoap" binding="s:StockSoap"><soap:address location={address}/></port>
  </service>
</definitions>
"""


def stock_service(db: sqlite3.Connection) -> APIRouter:
    """GET gives the WSDL, and POST answers `CheckStock`."""
    router = APIRouter(include_in_schema=False)

    @router.get(PATH)
    async def wsdl(request: Request) -> Response:
        return Response(_WSDL.format(address=quoteattr(str(request.url.replace(query="")))), media_type="text/xml")

    @router.post(PATH)
    async def check_stock(request: Request) -> Response:
        try:
            sku = _inside(read_xml(await request.body()), "Envelope", "Body", "CheckStock", "sku")
        except ValueError as error:
            return _fault(f"This is not a CheckStock request: {error}.")
        row = db.execute("SELECT sku, name, quantity FROM stock WHERE sku = ?", (str(sku),)).fetchone()
        if row is None:
            return _fault(f"Nothing in stock has the sku {sku}.")
        fields = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in row.items())
        return _envelope(f'<CheckStockResponse xmlns="urn:shop:stock">{fields}</CheckStockResponse>', 200)

    return router


def _inside(data: Any, *names: str) -> Any:
    for name in names:
        members = {key.rpartition(":")[2]: value for key, value in data.items()} if isinstance(data, dict) else {}
        if name not in members:
            raise ValueError(f"it has no {name}")
        data = members[name]
    return data


def _fault(reason: str) -> Response:
    fault = f"<faultcode>soap:Client</faultcode><faultstring>{escape(reason)}</faultstring>"
    return _envelope(f"<soap:Fault>{fault}</soap:Fault>", 500)


def _envelope(content: str, status: int) -> Response:
    start = '<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">'
    return Response(f"{start}<soap:Body>{content}</soap:Body></soap:Envelope>", status, media_type="text/xml")
