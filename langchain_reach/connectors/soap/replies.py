"""An HTTP response as an operation's answer, or as a failure."""

from base64 import b64encode
from email import message_from_bytes
from email.message import Message
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from langchain_reach.connectors.http.messages import Response
from langchain_reach.connectors.http.replies import failure_of, server_text
from langchain_reach.connectors.soap.faults import failure_of_fault
from langchain_reach.connectors.soap.messages import Exchange
from langchain_reach.connectors.soap.parsing import Node, local, parse
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply

# These say more than any fault that comes with them.
_DECISIVE = {401, 403, 407, 408, 429, 502, 503, 504}
_INCLUDE = "{http://www.w3.org/2004/08/xop/include}Include"


def reply_of(response: Response, exchange: Exchange) -> Reply:
    """Raises `ToolFailure`."""
    if response.status in _DECISIVE:
        raise failure_of(response)
    succeeded = 200 <= response.status < 300
    expected = exchange.answer.body.members and response.status not in {202, 204} and not response.done
    if succeeded and not expected and not response.body.strip():
        return Reply(None, warnings=response.warnings)
    try:
        envelope, unread = _envelope(response)
        body = envelope.find("{*}Body")
        if local(envelope.tag) != "Envelope" or body is None:
            raise ValueError("it is not a SOAP envelope")
        if (fault := body.find(body.tag.removesuffix("Body") + "Fault")) is not None:
            raise failure_of_fault(fault)
        if succeeded:
            warnings = (f"The answer has {unread} attachments, which are not read.",) if unread else ()
            return Reply(exchange.read(envelope, body), warnings=warnings)
    except (ValueError, RecursionError) as error:
        if succeeded:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            problem = f"The answer cannot be read, as {cause}: {server_text(response)}"
            raise ToolFailure(ErrorKind.INVALID_RESULT, problem, sent=True) from None
    raise failure_of(response)


@lru_cache(maxsize=64)
def _media(content_type: str) -> Message:
    header = Message()
    header["Content-Type"] = content_type
    return header


def _envelope(response: Response) -> tuple[Node, int]:
    """The envelope, with the binary parts of an MTOM reply put in their places, and how many parts are left over."""
    content_type = response.headers.get("Content-Type", "")
    if (media := _media(content_type)).get_content_maintype() != "multipart":
        return parse(response.body, media.get_content_charset()), 0
    whole = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + response.body)
    parts: dict[Any, Any] = {part["Content-ID"] or n: part for n, part in enumerate(whole.walk()) if part is not whole}
    if not parts:
        raise ValueError("it has no parts")
    first = parts.pop(media.get_param("start"), None) or parts.pop(next(iter(parts)))
    envelope = parse(first.get_payload(decode=True) or b"", first.get_content_charset())
    for include in list(envelope.iter(_INCLUDE)):
        part, holder = parts.pop(f"<{unquote(include.get('href', '')[4:])}>", None), include.getparent()
        if part is None or holder is None:
            raise ValueError("a part that it refers to is missing")
        holder.remove(include)
        holder.text = b64encode(part.get_payload(decode=True) or b"")
    return envelope, len(parts)
