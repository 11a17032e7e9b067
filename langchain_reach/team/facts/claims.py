"""Holding a draft's identifiers, dates and numbers against what is known."""

import re
import unicodedata
from datetime import date

from langchain_reach.team.facts.arithmetic import unfounded
from langchain_reach.team.facts.dates import Date
from langchain_reach.team.facts.known import Known
from langchain_reach.team.facts.mentions import Code, Number, bare, mentions_in

_ITEM = re.compile(
    r"^[ \t>#*|]*(?:\(?\d{1,3}(?:[.)](?!\d)|、| \|)|[-*•] )|\b(?i:step|option) \d\b|(?<=[:;。 ])\(?\d\)", re.M
)
_GROUPED = re.compile(r"(?<![A-Za-z\d])[A-Z\d]{1,8}(?:[ ().-]{1,2}[A-Z\d]{1,8}){1,9}(?![A-Za-z\d])")
_TERM = re.compile(r"(?i)[qh][1-4]|[23]d|[45]g|2fa|b2[bc]|co2|utf-8|covid-19|ipv[46]|\d{1,2}(?:-[a-z]{3,})+")
_FIGURE_OF_SPEECH = re.compile(r"24/7|7[x×*]24")
_ZONE = re.compile(r"\b(?:[A-Z]{1,2}[SDE]T|[ECP]T|local time)\b|北京时间|当地时间")
_MOST_SPANS = 6


def invented(draft: str, known: Known, troubles: int) -> list[str]:
    draft = re.sub(r"(?<=\d)，", "， ", re.sub(r"[①-⒛²³¹]", " ", draft))
    draft, items = _ITEM.subn(" ", unicodedata.normalize("NFKC", draft))
    draft = _GROUPED.sub(lambda match: " ; " if _is_regrouped(match[0], known) else match[0], draft)
    found = mentions_in(_FIGURE_OF_SPEECH.sub(" ", draft))
    codes = [code.text for code in found.codes if not _has_code(code, known)]
    days = {(y * a, m, d * b) for y, m, d in known.days for a in (0, 1) for b in (0, 1)}
    dates = [each.text for each in found.dates if not _has_date(each, days, known, found.numbers)]
    if not _ZONE.search(draft):
        dates += [text for text, (hour, minute) in found.times.items() if not _has_time(hour, minute, known)]
    named = len({code.text for code in found.codes})
    numbers = [number.text for number in unfounded(found.numbers, known, (1, items, troubles, named))]
    missing = "is not in the conversation or the results"
    return [
        *(f"The identifier {text} {missing}: copy it exactly, or leave it out." for text in dict.fromkeys(codes)),
        *(f"The date or time {text} {missing}: give it as they do, or leave it out." for text in dict.fromkeys(dates)),
        *(
            f"The number {text} {missing}: correct it, state the figures that it follows from, or leave it out."
            for text in dict.fromkeys(numbers)
        ),
    ]


def _is_regrouped(text: str, known: Known) -> bool:
    """A card, phone or tracking number may be set in groups."""
    code = bare(text)
    if len(code) < 5 or re.fullmatch(r"\d+\.\d+", text):
        return False
    return code in known.codes or (code.isdigit() and len(code) >= 10 and _ends_some_code(code, known))


def _ends_some_code(ending: str, known: Known) -> bool:
    return any(code.endswith(ending) for code in known.codes)


def _has_code(code: Code, known: Known) -> bool:
    text = bare(code.text)
    if text in known.codes or _TERM.fullmatch(code.text):
        return True
    return code.is_ending and _ends_some_code(text, known)


def _has_time(hour: int, minute: int, known: Known) -> bool:
    return (hour, minute) in known.times or (not minute and (hour in known.quantities or hour + 12 in known.quantities))


def _has_date(stated: Date, days: set[tuple[int, int, int]], known: Known, numbers: list[Number]) -> bool:
    if any(day in days or (0, *day[1:]) in known.days for day in stated.readings):
        return True
    # "Within 30 days, so by 2 April": the draft must state the span, or every near date would follow from some number.
    spans = [int(n.value) for n in numbers if not n.is_money and n.value.is_integer() and n.value <= 366][:_MOST_SPANS]
    later = (
        date.fromordinal(min(start.toordinal() + span, date.max.toordinal()))
        for start in known.few_dates()
        for span in spans
    )
    return any((year, each.month, each.day) in stated.readings for each in later for year in (0, each.year))
