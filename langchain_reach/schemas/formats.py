"""The string formats that are checked, and the other spellings of them that have one reading."""

import re
from collections.abc import Callable
from datetime import date

_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)", re.ASCII)
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_SECONDS = r":(?:[0-5]\d|60)(?:\.\d+)?"
# The zone is optional: a local time is what many systems want, and none can be made up for it.
_ZONE = rf"(?:[Zz]|[+-]{_CLOCK})?"
_TIME = re.compile(f"{_CLOCK}(?:{_SECONDS})?{_ZONE}", re.ASCII)
_AFTER_DATE = re.compile(f"[Tt]{_CLOCK}{_SECONDS}{_ZONE}", re.ASCII)
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august")
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate((*_MONTHS, "september", "october", "november", "december"), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_SPELLINGS = (
    r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
    rf"(?P<m>[a-z]+)\.? {_DAY},? (?P<y>\d{{4}})",
    rf"{_DAY}[ -](?:of )?(?P<m>[a-z]+)\.?,?[ -](?P<y>\d{{4}})",
)
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_DATE_AND_TIME = re.compile(rf"(.+?)[Tt ]({_CLOCK})({_SECONDS})?({_ZONE})")


def _is_date(text: str) -> bool:
    found = _DATE.fullmatch(text)
    return bool(found and _dates(*found.groups()))


CHECKS: dict[str, Callable[[str], bool]] = {
    "date": _is_date,
    "date-time": lambda text: _is_date(text[:10]) and bool(_AFTER_DATE.fullmatch(text, 10)),
    "time": lambda text: bool(_TIME.fullmatch(text)),
    "uuid": lambda text: bool(_UUID.fullmatch(text)),
}
EXPECTED = {
    "date": "a real date as YYYY-MM-DD",
    "date-time": "a real date and time as YYYY-MM-DDTHH:MM:SS, with Z or an offset if the zone is known",
    "time": "a 24-hour time as HH:MM:SS",
    "uuid": "a UUID as 8-4-4-4-12 hexadecimal digits",
}


def respellings(text: str, format_name: str) -> list[str]:
    """Every value of the format that the text could mean."""
    text = text.strip()
    if len(text) > 64:
        return []
    if format_name == "date":
        return _read_date(text.lower())
    if format_name == "date-time" and (found := _DATE_AND_TIME.fullmatch(text)):
        day, clock, seconds, zone = found.groups()
        return [f"{each}T{clock}{seconds or ':00'}{zone}" for each in _read_date(day.lower().rstrip(","))]
    return []


def _read_date(text: str) -> list[str]:
    if found := _EITHER_ORDER.fullmatch(text):
        first, _, second, year = found.groups()
        return sorted({*_dates(year, first, second), *_dates(year, second, first)})
    for spelling in _SPELLINGS:
        if found := re.fullmatch(spelling, text):
            return _dates(found["y"], _MONTH_NUMBERS.get(found["m"], found["m"]), found["d"])
    return []


def _dates(year: str, month: str | int, day: str) -> list[str]:
    try:
        return [date(int(year), int(month), int(day)).isoformat()]
    except ValueError:
        return []
