"""soapbar, a SOAP server that shares no code with the connector, behind the scriptable HTTP server."""

import threading
import warnings

from tests.support.peers import SECRET, TEXT, Peer
from tests.support.service import Response, Service


class Soap(Peer):
    read = ("echo", {"text": TEXT})
    write = ("add", {})
    refused = ("fail", {"code": "Client"})
    slow_read = ("slow", {})
    slow_write = ("slow_add", {})
    has_credentials = True

    def __init__(self, style="document_literal_wrapped", version="SOAP_11"):
        self.style, self.version = style, version
        self.service, self._port, self._effects = None, 0, 0
        self._stopping = threading.Event()

    def declare(self, reach, secret=SECRET, digest=False):
        wsse = {"username": "ada", "password": secret, "digest": digest}
        tools = {name: {"effect": "read"} for name in ("echo", "slow")}
        reach.add_target("peer", protocol="soap", wsdl=f"{self.service.url}/soap?wsdl", wsse=wsse, tools=tools)

    def effects(self):
        return self._effects

    def start(self):
        if self.service is None:
            self._stopping.clear()
            self.service = Service(self._port)
            self._port, self._app = self.service.port, self._application()
            wsdl = Response(200, self._app.get_wsdl(), {"Content-Type": "text/xml"})
            self.service.on("GET /soap", wsdl).on("POST /soap", self._answer)

    def stop(self):
        if self.service:
            self.service.stop()
            self._stopping.set()
            self.service = None

    def _answer(self, request):
        kind = request.headers["Content-Type"]
        action = (request.headers["SOAPAction"] or kind.partition("action=")[2]).strip('"')
        status, content_type, body = self._app.handle_request(request.body, action, kind)
        return Response(status, body, {"Content-Type": content_type})

    def _application(self):
        from datetime import date
        from decimal import Decimal

        from soapbar import BindingStyle, SoapApplication, SoapFault, SoapService, SoapVersion, soap_operation
        from soapbar.core.wssecurity import UsernameTokenValidator

        peer = self

        class Users(UsernameTokenValidator):
            def get_password(self, username):
                return {"ada": SECRET}.get(username)

        class Desk(SoapService):
            __service_name__ = "Desk"
            __tns__ = "urn:desk"
            __binding_style__ = BindingStyle(peer.style)
            __soap_version__ = SoapVersion[peer.version]

            @soap_operation()
            def echo(self, text: str) -> str:
                return text

            @soap_operation()
            def total(self, price: Decimal, count: int, day: date, gift: bool) -> Decimal:
                return price * count + day.day + gift

            @soap_operation()
            def add(self) -> int:
                peer._effects += 1
                return peer._effects

            @soap_operation()
            def fail(self, code: str) -> str:
                raise SoapFault(code, "No such bin")

            @soap_operation()
            def slow(self) -> bool:
                return peer._stopping.wait(20)

            @soap_operation()
            def slow_add(self) -> bool:
                self.add()
                return self.slow()

        with warnings.catch_warnings(action="ignore"):  # of plain HTTP, and of styles outside the WS-I profile
            url = f"{self.service.url}/soap"
            app = SoapApplication(service_url=url, security_validator=Users(), allow_plaintext_credentials=True)
            app.register(Desk())
        return app


PEERS = [Soap]
