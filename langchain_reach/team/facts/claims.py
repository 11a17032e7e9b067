"""Holding a draft's identifiers, dates and numbers against what is known."""

import re
import unicodedata
from datetime import date
from itertools import pairwise, permutations

from langchain_reach.team.facts.arithmetic import past_bounds, unfounded
from langchain_reach.team.facts.dates import Date
from langchain_reach.team.facts.known import Known
from langchain_reach.team.facts.mentions import Code, Number, bare, mentions_in, take_links
from langchain_reach.team.facts.numerals import in_digits
from langchain_reach.team.facts.trouble import can_read

_ITEM = re.compile(
    r"^[ \t>#*|]*(?:\(?\d{1,3}(?:[.)](?!\d)|、| \|)|[-*•] )|\b(?i:step|option) \d\b|(?<=[:;。 ])\(?\d\)", re.M
)
_GROUPED = re.compile(r"(?<![A-Za-z\d])[A-Z\d]{1,8}(?:[ ().-]{1,2}[A-Z\d]{1,8}){1,9}(?![A-Za-z\d])")
_TERM = re.compile(r"(?i)[qh][1-4]|[23]d|[45]g|2fa|b2[bc]|co2|utf-8|covid-19|ipv[46]|\d{1,2}(?:-[a-z]{3,})+")
_FIGURE_OF_SPEECH = re.compile(r"24/7|7[x×*]24")
_ZONE = re.compile(r"\b(?:[A-Z]{1,2}[SDE]T|[ECP]T|local time)\b|北京时间|当地时间")
_MASKED = re.compile(r"([A-Za-z\d]{2,12}) ?[*•]{3,12} ?(\d{2,6})(?!\d)")
_DURATION = re.compile(r"(?<!\d)(\d{1,3}) ?(?:hours?|hrs?|h|个?小时)(?: and)? ?(\d\d?) ?(?:minutes?|mins?|m\b|分钟?)")
_BOUND = re.compile(
    r"(?i:above|below|over|under|than|at least|at most|[<>≤≥]|[高低大小少多]于|超过|不足)"
    r" ?[$€£¥]?(\d[\d,]{0,15}(?:\.\d+)?)"
    r"|(?<![\d,.])(\d[\d,]{0,15}(?:\.\d+)?)(?:.?及?以[上下]| or (?:more|less|above|below))"
)
_BARE_DAY = re.compile(r"(?<![\d月 至到和、~–-])(\d\d?)[日号]")
_SPAN = re.compile(
    r"(?i)(?:\d{1,3} ?(?:[-–~至到]|to|or) ?)?\d{1,3}[ -]?(?:[a-z]+ )?(?:days?\b|nights?\b|[天日晚]|个..日)"
)
_MOST_SPANS = 6


def invented(draft: str, known: Known, troubles: int) -> list[str]:
    draft = re.sub(r"(?<=\d)，", "， ", re.sub(r"[①-⒛²³¹]", " ", draft))
    links, draft = take_links(unicodedata.normalize("NFKC", draft))
    draft, items = _ITEM.subn(" ", draft)
    draft = _GROUPED.sub(lambda match: _without_regrouped(match[0], known), draft)
    draft = _MASKED.sub(lambda match: " ; " if _is_masked(match[1].lower(), match[2], known) else match[0], draft)
    draft = _DURATION.sub(lambda match: " ; " if _is_duration(int(match[1]), int(match[2]), known) else match[0], draft)
    draft = _BARE_DAY.sub(
        lambda match: " ; " if any(day[2] == int(match[1]) for day in known.days) else match[0], draft
    )
    bounds = [float((a or b).replace(",", "")) for a, b in _BOUND.findall(draft)[:3]]
    known.totals.values.update(past_bounds(bounds, known))
    if not can_read(draft):  # the month's name is not understood, which leaves its day as a bare number
        known.labels.update(part for day in known.days for part in day)
    found = mentions_in(_FIGURE_OF_SPEECH.sub(" ", draft))
    codes = [code.text for code in (*links, *found.codes) if not _has_code(code, known)]
    days = {(y * a, m, d * b) for y, m, d in known.days for a in (0, 1) for b in (0, 1)}
    lengths = _lengths(draft, found.numbers) if found.dates else []
    dates = [each.text for each in found.dates if not _has_date(each, days, known, lengths)]
    if not _ZONE.search(draft):
        dates += [text for text, (hour, minute) in found.times.items() if not _has_time(hour, minute, known)]
    named = len({code.text for code in (*links, *found.codes)})
    clock = [hour * 60 + minute for hour, minute in found.times.values()][:_MOST_SPANS]
    spans = [(end - start) % 720 for start, end in pairwise(clock)]
    stated = [number for number in found.numbers if not _is_time_between(number, known)]
    numbers = [number.text for number in unfounded(stated, known, (1, items, troubles, named, *spans))]
    missing = "is not in the conversation or the results"
    return [
        *(f"The identifier {text} {missing}: copy it exactly, or leave it out." for text in dict.fromkeys(codes)),
        *(f"The date or time {text} {missing}: give it as they do, or leave it out." for text in dict.fromkeys(dates)),
        *(
            f"The number {text} {missing}: correct it, state the figures that it follows from, or leave it out."
            for text in dict.fromkeys(numbers)
        ),
    ]


def _without_regrouped(text: str, known: Known) -> str:
    """Words in capitals, such as ID or IBAN, may stand on either side."""
    core = re.sub(r"^(?:[A-Z]+ )+|(?: [A-Z]+)+$", "", text)
    return " ; " if any(_is_regrouped(each, known) for each in (text, text.partition(" ")[2], core)) else text


def _is_regrouped(text: str, known: Known) -> bool:
    """A card, phone or tracking number may be set in groups."""
    code = bare(text)
    if len(code) < 5 or re.fullmatch(r"\d+\.\d+", text):
        return False
    national = code.removeprefix("0")  # 07700 900412 is +447700900412
    return code in known.codes or (code.isdigit() and len(code) >= 10 and _ends_some_code(national, known))


def _is_masked(start: str, end: str, known: Known) -> bool:
    return any(code.startswith(start) and code.endswith(end) for code in known.codes)


def _is_duration(hours: int, minutes: int, known: Known) -> bool:
    total = hours * 60 + minutes
    if {total, total * 60} & (known.quantities | known.totals.values):
        return True
    return any(divmod((hour * 60 + minute + total) % 720, 60) in known.times for hour, minute in known.times)


def _is_time_between(number: Number, known: Known) -> bool:
    clock = [hour * 60 + minute for hour, minute in known.times] if len(known.times) <= _MOST_SPANS else []
    return any((end - start) % 720 == number.minutes for start, end in permutations(clock, 2))


def _ends_some_code(ending: str, known: Known) -> bool:
    return any(code.endswith(ending) for code in known.codes)


def _has_code(code: Code, known: Known) -> bool:
    text = bare(code.text)
    if text in known.codes or _TERM.fullmatch(code.text) or re.sub(r"^v(?=\d)", "", text) in known.codes:
        return True
    return code.is_ending and _ends_some_code(text, known)


def _has_time(hour: int, minute: int, known: Known) -> bool:
    # "Come 15 minutes early" makes a time of its own.
    shifts = [0, *(sign * span for span in known.minutes for sign in (1, -1) if len(known.times) <= _MOST_SPANS)]
    if any(divmod((hour * 60 + minute + shift) % 720, 60) in known.times for shift in shifts[: _MOST_SPANS + 1]):
        return True
    return not minute and (hour in known.quantities or hour + 12 in known.quantities)


def _lengths(draft: str, numbers: list[Number]) -> list[Number]:
    """The numbers that count days: "42 are left" is no reason for a date six weeks on."""
    if not can_read(draft):
        return numbers
    stated = {float(each) for each in re.findall(r"\d+", " ".join(_SPAN.findall(in_digits(draft))))}
    return [number for number in numbers if number.value in stated]


def _has_date(stated: Date, days: set[tuple[int, int, int]], known: Known, numbers: list[Number]) -> bool:
    if any(day in days or (0, *day[1:]) in known.days for day in stated.readings):
        return True
    # "Within 30 days, so by 2 April": the draft must state the span, or every near date would follow from some number.
    spans = [int(n.value) for n in numbers if not n.is_money and n.value.is_integer() and n.value <= 366][:_MOST_SPANS]
    later = (
        date.fromordinal(min(max(start.toordinal() + sign * span, 1), date.max.toordinal()))
        for start in known.few_dates()
        for span in spans
        for sign in (1, -1)
    )
    return any((year, each.month, each.day) in stated.readings for each in later for year in (0, each.year))
