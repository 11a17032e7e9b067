"""An A2A agent's card: what it can do, and how to speak to it."""

from dataclasses import dataclass
from typing import Any

from a2a.types import AgentCard
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from google.protobuf.json_format import ParseDict, ParseError
from yarl import URL

from langchain_reach.connectors.http.urls import Base, resolve
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import loads

_USED = ("name", "description", "skills", "defaultInputModes", "supportedInterfaces")


@dataclass(frozen=True)
class Interface:
    """Of the card's address only the path and query are kept, so no card can send a request to another origin."""

    path: str
    query: str
    version: str
    tenant: str

    def at(self, base: Base) -> URL:
        return Base(base.url, str(base.url.origin()), base.query, base.names, base.login).at(self.path, self.query)


def card_url(base: Base) -> URL:
    return base.url if base.url.path.endswith(".json") else base.at(AGENT_CARD_WELL_KNOWN_PATH)


def read_card(body: bytes, url: URL) -> tuple[AgentCard, Interface]:
    try:
        card = _parse(loads(body))
    except (AttributeError, TypeError, ValueError, ParseError) as error:
        raise ToolFailure(ErrorKind.INVALID_RESULT, f"{url.path} is not an agent card: {error}") from None
    offers = card.supported_interfaces
    for version, marks in (("1.0", ("1",)), ("0.3", ("0", ""))):
        for offer in offers:
            fits = offer.protocol_binding.upper() == "JSONRPC" and offer.protocol_version.partition(".")[0] in marks
            if fits and (address := resolve(url, offer.url)):
                return card, Interface(address.raw_path, address.raw_query_string, version, offer.tenant)
    offered = ", ".join(f"{offer.protocol_binding} {offer.protocol_version}" for offer in offers) or "no interface"
    raise ToolFailure(ErrorKind.INVALID_RESULT, f"The agent's card offers {offered}, and JSONRPC 1.0 or 0.3 is needed.")


def _parse(data: Any) -> AgentCard:
    """The SDK's own reader comes with its whole client, which is slow to import and sets up tracing."""
    card = ParseDict({key: data.get(key) for key in _USED}, AgentCard(), ignore_unknown_fields=True)
    if not card.supported_interfaces and "url" in data:  # as 0.3 lists them
        first = {"url": data["url"], "transport": data.get("preferredTransport", "JSONRPC")}
        for each in (first, *(data.get("additionalInterfaces") or ())):
            offer = {"url": each.get("url"), "protocol_binding": each.get("transport")}
            card.supported_interfaces.add(**offer, protocol_version=data.get("protocolVersion", "0.3"))
    return card
