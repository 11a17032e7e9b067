"""A response as a value, or as a failure."""

from email.message import Message
from functools import lru_cache
from typing import Any

from langchain_reach.connectors.http.messages import Response
from langchain_reach.connectors.http.xml_data import read_xml
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.statuses import status_failure
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import loads

# Far more than a model is shown: the pipeline masks credentials first, and must find them whole.
_QUOTED_BYTES = 64 * 1024
_INLINE_BYTES = 256 * 1024
_TEXTS = ("yaml", "ndjson", "jsonl", "csv", "javascript", "x-www-form-urlencoded", "xhtml+xml", "toml", "sql")


@lru_cache(maxsize=256)
def _format(content_type: str) -> tuple[str, str | None]:
    header = Message()
    header["Content-Type"] = content_type
    media, charset = content_type.replace(",", ";").partition(";")[0].strip().lower(), header.get_content_charset()
    if media.endswith(_TEXTS):
        kind = "text"
    elif media.endswith(("/json", "+json")) or media.startswith("application/x-amz-json"):
        kind = "JSON"
    elif media.endswith(("/xml", "+xml")):
        kind = "XML"
    else:
        kind = "text" if media.startswith("text/") else "bytes"
    return kind, None if charset in {"utf-8", "utf8"} and kind != "XML" else charset


def server_text(response: Response) -> str:
    """What the server said, for a message."""
    body = response.body[:_QUOTED_BYTES]
    try:
        return body.decode(_format(response.headers.get("Content-Type", ""))[1] or "utf-8", "replace").strip()
    except (LookupError, ValueError):
        return "(text in an unknown charset)"


def failure_of(response: Response) -> ToolFailure:
    """The failure for a status that is not 2xx."""
    status, text = f"HTTP {response.status} {response.reason}".rstrip(), server_text(response)
    return status_failure(response.status, f"{status}: {text}" if text else status, response.headers.get("Retry-After"))


async def value_of(response: Response) -> Any:
    """The body of a success, read as its `Content-Type` says. Any other status raises its failure."""
    if not 200 <= response.status < 300:
        raise failure_of(response)
    return _decode(response) if len(response.body) < _INLINE_BYTES else await in_thread(_decode, response)


def _decode(response: Response) -> Any:
    body = response.body
    if not body:
        return None
    kind, charset = _format(response.headers.get("Content-Type", ""))
    try:
        if kind == "JSON":
            return None if body.isspace() else loads(body.decode(charset) if charset else body)
        if kind == "XML":
            return read_xml(body, charset)
        return body.decode(charset or "utf-8-sig") if kind == "text" else body
    except (ValueError, LookupError) as error:
        problem = f"HTTP {response.status} claims to be {kind} but cannot be read ({error}): {server_text(response)}"
        raise ToolFailure(ErrorKind.INVALID_RESULT, problem, sent=True) from None
