"""Numbers as people write them. The patterns mean the same to Python and to DuckDB."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from langchain_reach.connectors.files.quoting import literal

MARKS = (".", ",")
_SPACES = " \u00a0\u202f"
_CURRENCY = "R[$]|[$€£¥￥₹₩₽元]|USD|EUR|GBP|CHF|CNY|JPY|zł|kr"
_UNIT = re.compile(_CURRENCY)
_NEGATIVE = "^[^0-9]*[-−(]|-$"
_BIGINT = 2**63
_DOUBLES = "5e-324 AND 1.7976931348623157e308"


def _pattern(mark: str, unit: str, fraction: str = "+") -> str:
    other = "," if mark == "." else "."
    grouped = f"[1-9][0-9]{{0,2}}(?:[{other}'’{_SPACES}][0-9]{{3}})+|[1-9][0-9]?(?:{re.escape(other)}[0-9]{{2}})+"
    whole = f"(?:0|[1-9][0-9]*|{grouped}{re.escape(other)}[0-9]{{3}})"
    digits = f"(?:{whole}(?:[{mark}][0-9]{fraction})?|[{mark}][0-9]{fraction})" if fraction else whole
    if unit:
        digits = f"(?:{unit}[{_SPACES}]?-?{digits}|{digits}(?:[{_SPACES}]?{unit})?)"
    return f"[-−+]?{digits}|[(]{digits}[)]|{digits}-"


def _scientific(mark: str) -> str:
    # A bare 12E3 is more often a code than a number.
    return f"-?(?:0|[1-9][0-9]*)(?:[{mark}][0-9]+[eE][-+]?|[eE][-+])[0-9]{{1,3}}"


_ANY = {mark: re.compile(f"{_pattern(mark, f'(?:{_CURRENCY})')}|{_scientific(mark)}") for mark in MARKS}
_EXPONENT = re.compile("[0-9][eE][-+]?[0-9]")
_NOISE = {mark: re.compile(f"[^0-9{mark}]") for mark in MARKS}
_PLAIN = re.compile("-?[0-9]+")
# Telephone numbers and addresses of machines, if a whole column looks so.
_CODE = re.compile(r"[+][0-9 ]{7,}|[0-9]{3}(?: [0-9]{3}){2,}|[0-9]{1,3}(?:[.][0-9]{3}){3}")


def marks_for(values: Collection[str]) -> list[str]:
    """The decimal marks under which every value is a number."""
    if all(map(_CODE.fullmatch, values)):
        return []
    return [mark for mark in MARKS if all(map(_ANY[mark].fullmatch, values))]


def parse(value: str, mark: str) -> Decimal:
    """The amount of a value that `marks_for` accepts."""
    if _PLAIN.fullmatch(value) or _EXPONENT.search(value):
        return Decimal(value.replace(mark, "."))
    amount = Decimal(_NOISE[mark].sub("", value).replace(mark, "."))
    return amount.copy_negate() if re.search(_NEGATIVE, value) else amount


@dataclass(frozen=True)
class Number:
    """A SQL type that holds every value seen without rounding it."""

    type: str
    mark: str
    scale: int
    unit: str

    def sql(self, cell: str) -> str:
        """The value, or NULL if this type would change it."""
        fraction = "+" if self.type == "DOUBLE" else f"{{1,{self.scale}}}" if self.scale else ""
        fits = literal(_pattern(self.mark, re.escape(self.unit), fraction))
        digits = f"replace(regexp_replace({cell}, '[^0-9{self.mark}]', '', 'g'), ',', '.')"
        sign = f"CASE WHEN regexp_matches({cell}, '{_NEGATIVE}') THEN '-' ELSE '' END"
        written = f"WHEN regexp_full_match({cell}, {fits}) THEN {sign} || {digits}"
        plain = f"-?(?:0|[1-9][0-9]*)(?:[{self.mark}][0-9]{fraction})?" if fraction else "0"
        dotted = cell if self.mark == "." else f"replace({cell}, ',', '.')"
        if self.type == "DOUBLE":  # beyond its range, DuckDB gives infinity or zero
            kept = f"abs(TRY_CAST({dotted} AS DOUBLE)) BETWEEN {_DOUBLES} OR regexp_matches({cell}, '^[-0.,]*[eE]')"
            written = f"WHEN regexp_full_match({cell}, '{_scientific(self.mark)}') AND ({kept}) THEN {dotted} {written}"
        return f"TRY_CAST(CASE WHEN regexp_full_match({cell}, '{plain}') THEN {dotted} {written} END AS {self.type})"

    def shortcut(self, cell: str, cast: str) -> str | None:
        """A cheap test that `cast`, DuckDB's own lenient reading of the cell, is exact."""
        if self.type == "BIGINT":
            return f"CAST({cast} AS VARCHAR) = {cell}"
        if self.type != "DOUBLE" and self.mark == "." and 0 < self.scale < 4:  # more could hide an exponent
            return f"{cell} LIKE '%.{'_' * self.scale}' AND {cast} IS NOT NULL"
        return None


def number_for(values: Collection[str], mark: str) -> Number | None:
    """None for identifiers too long to be numbers, and for amounts in several currencies."""
    units = set(_UNIT.findall("\n".join(values)))
    if len(units) > 1:
        return None
    unit = units.pop() if units else ""
    amounts = [parse(value, mark) for value in values]
    scale = max(0, *(-int(amount.as_tuple().exponent) for amount in amounts))
    largest = max(amount.copy_abs() for amount in amounts)
    width = max(largest.adjusted() + 1, 1) + scale
    # Floats that a program printed. As decimals, their products would overflow.
    if any(map(_EXPONENT.search, values)) or (scale > 9 and all(Decimal(repr(float(n))) == n for n in amounts)):
        return Number("DOUBLE", mark, 0, unit) if all(len(n.as_tuple().digits) < 20 for n in amounts) else None
    if not scale:
        return Number("BIGINT", mark, 0, unit) if largest < _BIGINT else None
    return Number(f"DECIMAL({18 if width <= 18 else 38},{scale})", mark, scale, unit) if width <= 38 else None
