"""The text of a tool that search reads."""

from typing import Any, NamedTuple

from langchain_reach.core.spec import ToolSpec

_MOST_SCHEMAS = 300
_MOST_CHARS = 8000


class Fields(NamedTuple):
    name: str
    description: str
    arguments: str
    details: str
    choices: str


def fields(spec: ToolSpec) -> Fields:
    """Arguments are read from the top down, so a huge schema gives its outer levels."""
    arguments: list[str] = []
    details = [] if spec.target in (spec.name, spec.declared_name) else [spec.target]
    choices: list[str] = []
    schemas: list[Any] = [spec.input_schema]
    for schema in schemas:
        if not isinstance(schema, dict):
            continue
        if isinstance(text := schema.get("description"), str) and text != spec.description:
            details.append(text)
        if isinstance(values := schema.get("enum", [schema.get("const")]), list):
            choices += [value for value in values if isinstance(value, str)]
        if isinstance(properties := schema.get("properties"), dict):
            arguments += map(str, properties)
        for key in ("properties", "items", "anyOf", "oneOf", "allOf", "$defs", "definitions"):
            inner = schema.get(key)
            if isinstance(inner, dict):
                inner = [inner] if key == "items" else list(inner.values())
            if isinstance(inner, list):
                schemas += inner[: _MOST_SCHEMAS - len(schemas)]
    # The legal name of a tool declared in another script has lost its words.
    same = [c for c in spec.name if c.isalnum()] == [c for c in spec.declared_name if c.isalnum()]
    names = [spec.name] if same else [spec.declared_name, spec.name]
    return Fields(*(" ".join(part)[:_MOST_CHARS] for part in (names, [spec.description], arguments, details, choices)))
