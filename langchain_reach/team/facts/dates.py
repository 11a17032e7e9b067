"""Finding dates and times of day in text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

#: Year, month and day. 0 stands for a part that is not given.
Day = tuple[int, int, int]

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_NAMES.split(), 1) for size in (3, 9)} | {"sept": 9}
_M = rf"(?P<m>(?-i:May|MAY)|{'|'.join(name for name in _MONTHS if name != 'may')})\b\.?"
_TH = r"(?:st|nd|rd|th)?"
_D = rf"(?P<d>\d\d?){_TH}(?:(?: ?[-–~] ?| (?:to|and|through|or) )(?P<e>\d\d?){_TH}(?! ?[ap]m))?"
_Y = r"(?P<y>(?:19|20)\d\d)"
_END = r"(?![\d%]|[.,:]\d)"
_FORMS = [
    re.compile(rf"(?<![\da-z])(?<![\da-z][-/.]){form}", re.I | re.A)
    for form in (
        rf"{_Y}[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)(?:T|(?![\da-z]|-\d{{1,3}}\b))",
        r"(?P<a>\d\d?)(?P<s>[-/.])(?P<b>\d\d?)(?P=s)(?P<y>(?:19|20)\d\d|(?<=/)\d\d)\b",
        rf"(?:{_Y} ?年 ?)?(?P<m>\d\d?) ?月 ?(?P<d>\d\d?)(?: ?[日号])?"
        r"(?: ?[-–~至到和、] ?(?P<e>\d\d?) ?[日号])?(?![\d.]|[笔个件元单家次人位名条张台项份天万亿%])",
        rf"(?:{_Y} ?年 ?)?(?P<m>\d\d?) ?月",
        rf"(?<![:$#]){_D}(?: of |[ -]){_M}(?! \d\d?\b(?!:))(?:,?[ -]{_Y}{_END})?",
        rf"{_M} (?:the )?{_D}{_END}(?:,? {_Y}{_END})?",
        rf"{_M},? {_Y}{_END}",
        rf"{_Y}-(?P<m>0\d|1[012])(?![\da-z-])",
    )
]
_TIME = re.compile(
    r"(?<![\d:])(?P<h>[012]?\d)(?::(?P<m>[0-5]\d)(?::\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?Z?(?!\d)(?: ?[ap]\.?m\b)?"
    r"| ?[ap]\.?m\b| o'clock| ?[点时](?:(?P<half>半)|(?P<c>[0-5]?\d)分?)?)",
    re.I | re.A,
)


@dataclass(frozen=True)
class Date:
    text: str
    readings: tuple[Day, ...]  # 03/04/2025 has two


def take_dates(text: str) -> tuple[list[Date], str]:
    """The dates, and the text without them."""
    found: list[Date] = []

    def take(match: re.Match[str]) -> str:
        dates = list(_dates(match))
        found.extend(dates)
        return " ; " if dates else match[0]

    for form in _FORMS:
        text = form.sub(take, text)
    return found, text


def take_times(text: str) -> tuple[dict[str, tuple[int, int]], str]:
    """Each time of day with its hour on a twelve-hour clock and its minute, and the text without them."""
    times = {
        each[0]: (int(each["h"]) % 12, 30 if each["half"] else int(each["m"] or each["c"] or 0))
        for each in _TIME.finditer(text)
    }
    return times, _TIME.sub(" ; ", text) if times else text


def _dates(match: re.Match[str]) -> Iterator[Date]:
    parts = {key: value for key, value in match.groupdict().items() if value and key != "s"}
    numbers = {key: _MONTHS.get(value.lower()) or int(value) for key, value in parts.items()}
    year = numbers.get("y", 0) + 2000 * (len(parts.get("y", "")) == 2)
    if "a" in numbers:
        choices = [[(numbers["a"], numbers["b"]), (numbers["b"], numbers["a"])]]
    else:
        choices = [[(numbers["m"], day)] for day in [numbers[key] for key in "de" if key in numbers] or [0]]
    for choice in choices:
        if readings := tuple((year, month, day) for month, day in choice if 0 < month <= 12 and day <= 31):
            yield Date(match[0].rstrip("T. "), readings)
