"""The connector for `protocol: soap`."""

import logging
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree
from multidict import CIMultiDict
from zeep.wsse import UsernameToken

from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.http.connector import HttpConnector
from langchain_reach.connectors.http.messages import Request
from langchain_reach.connectors.http.urls import same_origin, web_url
from langchain_reach.connectors.soap.json_schemas import Schemas
from langchain_reach.connectors.soap.layouts import Layouts
from langchain_reach.connectors.soap.messages import Exchange
from langchain_reach.connectors.soap.replies import reply_of
from langchain_reach.connectors.soap.settings import SoapSettings
from langchain_reach.connectors.soap.wsdl import Port, is_remote, load_port
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.runtime.threads import in_thread

_INLINE_BYTES = 64 * 1024

logger = logging.getLogger(__name__)


class SoapConnector(HttpConnector[SoapSettings]):
    settings_type = SoapSettings
    sends_idempotency_key = True

    def __init__(self, target: Target[SoapSettings]) -> None:
        super().__init__(target)
        settings = target.settings
        self._endpoints = settings.endpoint
        self.lists_offline = not is_remote(settings.wsdl)
        target.secrets.add_url(str(settings.wsdl))
        self._token: Any = None
        if wsse := settings.wsse:
            token_type: Any = UsernameToken  # it has no annotations
            self._token = token_type(wsse.username, wsse.password, use_digest=wsse.digest, zulu_timestamp=True)
            target.secrets.add(wsse.password)
            target.secrets.add(escape(wsse.password))

    @property
    def endpoints(self) -> tuple[str, ...]:
        return self._endpoints

    def operations(self) -> list[Operation]:
        self._client.check_files()
        port = load_port(self.target, self._client)
        self._endpoints = self.target.settings.endpoint or (self._own_address(port),)
        binding, notes = port.binding, port.notes
        layouts = Layouts(binding.wsdl.types, notes)
        schemas, found = Schemas(layouts), []
        for name, operation in binding.all().items():
            try:
                exchange = Exchange(operation, layouts, notes.encodings.get((binding.name.localname, name)))
                takes, gives = schemas.root(exchange.request.whole), schemas.root(exchange.answer.whole)
            except Exception as error:  # zeep leaves what it cannot resolve in many states
                logger.warning("%s: skipped the operation %s: %r", self.target.origin, name, error)
                continue
            description = notes.documentation.get((binding.port_name.localname, name), "")
            found.append(Operation(name, description, takes, output_schema=gives, detail=exchange))
        return found

    def _own_address(self, port: Port) -> str:
        settings = self.target.settings
        try:
            address = web_url(port.address or "")
        except ValueError:
            raise self.target.error("endpoint", "is required, as the WSDL gives no usable address") from None
        has_credentials = settings.auth or settings.wsse or settings.headers or settings.bind
        if has_credentials and is_remote(settings.wsdl) and not same_origin(address, web_url(str(settings.wsdl))):
            problem = f"is required: the WSDL would have credentials sent to another origin, {address.origin()}"
            raise self.target.error("endpoint", problem)
        return str(address)

    async def send(self, attempt: Attempt) -> Reply:
        attempt.sent = False
        exchange: Exchange = attempt.operation.detail
        base = self._client.base(attempt.endpoint)
        _hide(attempt, attempt.call.bound)
        envelope = exchange.envelope(attempt.args, base.prefix)
        if self._token:
            self._token.apply(envelope, {})
            attempt.hide(envelope.findtext("{*}Header/{*}Security//{*}Password"))
        body = etree.tostring(envelope, xml_declaration=True, encoding="utf-8")
        response = await self._client.exchange(attempt, Request("POST", base.url, CIMultiDict(exchange.headers), body))
        if len(response.body) < _INLINE_BYTES:
            return reply_of(response, exchange)
        return await in_thread(reply_of, response, exchange)


def _hide(attempt: Attempt, bound: dict[str, Any]) -> None:
    """Many services take their credentials as arguments or in a header of their own, which `bind` fills."""
    for name, value in bound.items():
        if isinstance(value, dict):
            _hide(attempt, value)
        elif isinstance(value, str) and is_secret_name(name):
            attempt.hide(value)
            attempt.hide(escape(value))
