"""Files in requests. An argument holds the content itself, and is never taken for a path on this machine."""

import mimetypes
from base64 import b64decode
from hashlib import sha256
from typing import Any, NamedTuple

from langchain_reach.connectors.http.escaping import header_value, refusal, spell
from langchain_reach.connectors.openapi.document import Node

BYTES = "application/octet-stream"

_TEXT = {"type": "string"}
_MEDIA_TYPE = {**_TEXT, "pattern": "^[a-zA-Z0-9.+_-]+/[a-zA-Z0-9.+_-]+(;[ -~]+)?$"}
_NOTE = "The content itself, never a path: text, or an object with text or base64."
_FILE = {
    "type": "object",
    "properties": {**dict.fromkeys(("text", "base64", "filename"), _TEXT), "content_type": _MEDIA_TYPE},
    "additionalProperties": False,
    "oneOf": [{"required": ["text"]}, {"required": ["base64"]}],
}
_QUOTED = {ord(character): f"%{ord(character):02X}" for character in '"\\' + "".join(map(chr, range(32)))}


class Part(NamedTuple):
    name: str
    content: bytes
    content_type: str = ""
    filename: str | None = None


def upload_schema(description: str, many: bool = False) -> Node:
    one = {"anyOf": [_TEXT, _FILE]}
    return {"description": f"{_NOTE} {description}".strip(), **({"type": "array", "items": one} if many else one)}


def read_upload(name: str, argument: str, value: Any, declared: str) -> Part:
    """`declared` is the document's content type for it, which may be a list or have a wildcard."""
    given = value if isinstance(value, dict) else {"text": value}
    try:
        encoded = given.get("base64")
        content = spell(given.get("text")).encode() if encoded is None else _decode(encoded)
    except ValueError:
        raise refusal(argument, "its base64 is not valid") from None
    filename = given.get("filename") or name
    if not declared or "*" in declared or "," in declared:
        declared = mimetypes.guess_type(filename)[0] or BYTES
    return Part(name, content, header_value(argument, given.get("content_type") or declared), filename)


def _decode(encoded: str) -> bytes:
    return b64decode("".join(encoded.split()), validate=True)


def multipart(parts: list[Part]) -> tuple[str, bytes]:
    """The boundary and the body. A hash of the parts cannot be inside them, and is the same when a write is resent."""
    blocks = []
    for part in parts:
        head = f'Content-Disposition: form-data; name="{part.name.translate(_QUOTED)}"'
        if part.filename is not None:
            head += f'; filename="{part.filename.translate(_QUOTED)}"'
        if part.content_type:
            head += f"\r\nContent-Type: {part.content_type}"
        blocks.append(f"\r\n{head}\r\n\r\n".encode() + part.content + b"\r\n")
    boundary = sha256(b"".join(blocks)).hexdigest()[:40]
    return boundary, f"--{boundary}".encode().join([b"", *blocks, b"--\r\n"])
