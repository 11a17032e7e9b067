"""XML as plain data."""

import re
from typing import Any
from xml.parsers import expat

MAX_DEPTH = 100

_DECLARED = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.-]+)""")


def read_xml(body: bytes, charset: str | None = None) -> dict[str, Any]:
    """`<a id="1"><b>x</b><b/></a>` is `{"a": {"@id": "1", "b": ["x", None]}}`, and text beside those is `#text`.

    Raises:
        ValueError: It is not well formed, is too deep, or uses entities of its own.
    """
    stack: list[tuple[dict[str, Any], list[str]]] = [({}, [])]

    def start(_: str, attributes: dict[str, str]) -> None:
        if len(stack) > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        stack.append(({f"@{key}": value for key, value in attributes.items() if key.split(":")[0] != "xmlns"}, []))

    def end(name: str) -> None:
        members, pieces = stack.pop()
        text = "".join(pieces)
        if members and text.strip():
            members["#text"] = text
        value, parent = members or text or None, stack[-1][0]
        if name not in parent:
            parent[name] = value
        elif isinstance(parent[name], list):
            parent[name].append(value)
        else:
            parent[name] = [parent[name], value]

    def refuse(*_: object) -> None:
        raise ValueError("it uses entities, which are never expanded")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # a default from a DTD would be copied to every element
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda text: stack[-1][1].append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    body = body.lstrip()
    # Expat itself knows no encoding of several bytes but Unicode's.
    if not charset and (declared := _DECLARED.match(body)):
        charset = declared[1].decode()
    try:
        parser.Parse(body.decode(charset) if charset else body, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(str(error)) from None
    return stack[0][0]
