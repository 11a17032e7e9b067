"""XSD's simple types: their JSON Schemas, and their values to and from text."""

import re
from decimal import Decimal
from typing import Any

from zeep.xsd import AnySimpleType
from zeep.xsd.types import builtins

from langchain_reach.connectors.soap.notes import Facets
from langchain_reach.core.numbers import narrowed

_MOST_DIGITS = 1000
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})?", re.ASCII)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
# XSD's patterns are another dialect. Only those that mean the same in both are checked here.
_FOREIGN_PATTERN = re.compile(r"\\[A-Za-ce-z]|-\[|(?<!\[)\^|\$|&&")
_BOUNDS = {
    "minInclusive": "minimum",
    "maxInclusive": "maximum",
    "minExclusive": "exclusiveMinimum",
    "maxExclusive": "exclusiveMaximum",
}
_INTEGERS: dict[str, dict[str, Any]] = {
    **{name: {"minimum": -(2**bits), "maximum": 2**bits - 1} for name, bits in (("byte", 7), ("short", 15))},
    **{name: {"minimum": 0} for name in ("nonNegativeInteger", "unsignedLong", "unsignedInt")},
    "unsignedShort": {"minimum": 0, "maximum": 65535},
    "unsignedByte": {"minimum": 0, "maximum": 255},
    "positiveInteger": {"minimum": 1},
    "negativeInteger": {"maximum": -1},
    "nonPositiveInteger": {"maximum": 0},
    **{name: {} for name in ("integer", "long", "int")},
}
_TEXTS: dict[str, dict[str, Any]] = {
    "date": {"format": "date"},
    "dateTime": {"format": "date-time"},
    "time": {"format": "time"},
    "duration": {"description": "An ISO 8601 duration, such as P1DT2H."},
    "gYear": {"description": "YYYY"},
    "gYearMonth": {"description": "YYYY-MM"},
    "base64Binary": {"contentEncoding": "base64", "description": "Base64.", "pattern": r"^[A-Za-z0-9+/\s]*={0,2}$"},
    "hexBinary": {"pattern": "^([0-9A-Fa-f]{2})*$"},
}
_JSON_TYPES = {"boolean": "boolean", "decimal": "number", "float": "number", "double": "number"}


class Scalar:
    """A simple type. Dates and binary data stay as the text that was sent, and so do lists and unions.

    Attributes:
        base: The name of the built-in type that it comes from.
    """

    def __init__(self, kind: AnySimpleType, facets: Facets) -> None:
        built_in: Any = next((cls for cls in type(kind).__mro__ if cls in builtins._types), AnySimpleType)
        self.base: str = "string" if built_in is AnySimpleType else built_in._default_qname.localname
        self._type = "integer" if self.base in _INTEGERS else _JSON_TYPES.get(self.base, "string")
        self._facets = facets

    def schema(self) -> dict[str, Any]:
        facets = self._facets
        schema = {"type": self._type, **_INTEGERS.get(self.base, {}), **_TEXTS.get(self.base, {})}
        if "enumeration" in facets:
            return {"type": self._type, "enum": list(dict.fromkeys(map(self._constant, facets["enumeration"])))}
        if self._type in {"integer", "number"}:
            bounds = {word: self._constant(facets[name][0]) for name, word in _BOUNDS.items() if name in facets}
            return schema | {word: bound for word, bound in bounds.items() if not isinstance(bound, str)}
        if self._type == "string" and self.base not in _TEXTS:
            for word in ("minLength", "maxLength"):
                if length := facets.get("length") or facets.get(word):
                    schema[word] = int(length[0])
            if pattern := "|".join(facets.get("pattern", ())):
                schema |= {"pattern": f"^({pattern})$"} if _is_common(pattern) else {"description": f"Like {pattern}"}
        return schema

    def _constant(self, text: str) -> Any:
        value = self.read(text)
        return float(value) if isinstance(value, Decimal) else value

    def read(self, text: str) -> Any:
        """Text that is not of the type is kept as it is, for the reader to see."""
        if self._type == "string":
            return "".join(text.split()) if self.base == "base64Binary" else text
        word = text.strip()
        if not word:
            return None
        if self._type == "boolean":
            return _TRUTHS.get(word.lower(), text)
        if len(word) > _MOST_DIGITS or not _NUMBER.fullmatch(word):
            return text
        if self._type == "integer" and word.lstrip("+-").isdigit():
            return int(word)
        return Decimal(word) if self.base == "decimal" else narrowed(word)

    def write(self, value: Any) -> str:
        if self.base == "time" and isinstance(value, str):
            return re.sub(r"^(\d\d:\d\d)(?!:)", r"\1:00", value)  # XSD requires the seconds
        whole = self._type == "integer" and isinstance(value, float | Decimal) and as_text(value)
        return whole.partition(".")[0] if whole and value == int(value) else as_text(value)


def as_text(value: Any) -> str:
    """Numbers are written in full, since `xsd:decimal` has no exponent. Raises `ValueError`."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        if abs(number.adjusted()) > _MOST_DIGITS:
            raise ValueError(f"has over {_MOST_DIGITS:,} digits")
        return f"{number:f}"
    if not isinstance(value, str | int):
        raise ValueError("expected a single value")
    return str(value)


def _is_common(pattern: str) -> bool:
    try:
        return not _FOREIGN_PATTERN.search(pattern) and bool(re.compile(pattern))
    except (re.error, FutureWarning):
        return False
