"""What a text states that can be checked: identifiers, numbers, dates and times."""

import re
from dataclasses import dataclass, field

from langchain_reach.team.facts.dates import Date, take_dates, take_times
from langchain_reach.team.facts.numerals import in_digits

_CURRENCY = "USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|HKD|INR"
_SCALES = {"k": 1e3, "K": 1e3, "thousand": 1e3, "千": 1e3, "万": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8, "万亿": 1e12}
_SCALES |= {"M": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9, "billion": 1e9}
_UNIT = (
    rf"(?:[kmµ]?[glmw]|cm|kWh|[kmgt]i?b|[km]bps|ms|s|h|hrs?|mins?|d|x|lbs?|oz|ft|mi|mph|pcs|st|nd|rd|th|{_CURRENCY})"
)
_TOKEN = re.compile(
    r"(?P<link>https?://[!#-&*-;=?-Z_a-z~]*[\w/]|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"
    rf"|(?<![A-Za-z\d])(?P<before>(?:{_CURRENCY}) ?|x)?"
    r"(?P<number>\d{1,3}(?:\.\d{3}){1,5},\d\d?|\d{1,3}(?:[,']\d\d\d?){0,5}[,']\d{3}(?:\.\d{1,20})?|\d{1,9},\d\d(?!,\d)"
    r"|\d{1,30}(?:\.\d{1,20})?)"
    rf"(?:(?P<scale>[kKMB]|bn| ?(?:thousand|[mb]illion|[百千]?万亿?|亿|千(?![克米瓦])))|(?P<unit>(?i:{_UNIT})))?"
    r"(?![A-Za-z\d]|\.\d|[-_](?:\d|[A-Z]))"
    r"|(?P<word>[A-Za-z\d]+(?:[-_][A-Za-z\d]+|(?<=\d)\.\d+)*)",
    re.A,
)
_RANGE = re.compile(r"(?<![\w.-])([1-9]\d{0,2}(?:\.\d+)?)[-x]([$€£¥]?[1-9]\d{0,2})(?![\w-])", re.A)
_MONEY_BEFORE = re.compile(r"[$€£¥₹] ?$")
_MONEY_AFTER = re.compile(rf" ?(?:[€元块圆]|[美欧日港][元币]|{_CURRENCY}|dollars?|euros?|yuan)")
_PERCENT = re.compile(r" ?(?:%|per ?cent|个百分点)")
_ABOUT = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|than|close to|some"
    r"|[~≈约近超过]|大概|不到|将近)[ $€£¥*]*$",
    re.I,
)
_ABOUT_AFTER = re.compile(r"[多余+]|.{0,2}左右| or so")
_ENDING = re.compile(
    r"(?:ending(?: in| with)?|ends (?:in|with)|last \w+(?: digits)?(?: are)?"
    r"|尾号[为是]?|后.位[为是]?|[*•…]{3}|\.\.\.)[: *]*$"
)
_YEARS, _HOURS, _MINUTES = r"# ?(?:year|年)", r"# ?(?:h\b|hrs?\b|hour|个?小时)", r"# ?(?:min|分钟)"
_CONVERSIONS = [
    (re.compile(pattern, re.I), factors)
    for pattern, factors in (
        (_HOURS, (60, 3600)),
        (_MINUTES, (60, 60_000, 1 / 60)),
        (r"# ?(?:¢|cents?\b|pence)", (0.01,)),
        (r"# ?(?:s\b|sec|秒|k[gm]\b|kilo|公[斤里]|千[克米]|ton|吨|lit[er])", (1000,)),
        (r"# ?[kmgt]i?b\b", (1000, 1024, 10**6, 1024**2, 10**9, 1024**3)),
        (r"# ?(?:week|周|个?星期)", (7,)),
        (r"# ?(?:day|天)", (24, 86_400)),
        (_YEARS, (12,)),
        (r"# ?(?:(?:a|per) |元?/)(?:mo|月)|(?:每个?月|月[均薪]).{0,2}#", (12,)),
        (r"# ?(?:(?:a|per) |元?/)(?:y|年)|(?:[每全一]年|年薪).{0,2}#", (1 / 12,)),
    )
]


@dataclass(frozen=True)
class Number:
    text: str
    value: float
    slack: float  # how far a true value may be from it, given how it is written
    is_money: bool = False
    is_percent: bool = False
    other_reading: float | None = None  # 1.250 is 1250 in German
    factors: tuple[float, ...] = ()  # to the other units in which its source may be given
    minutes: float | None = None  # if it is a length of time
    is_years: bool = False


@dataclass(frozen=True)
class Code:
    text: str
    is_ending: bool = False


@dataclass
class Mentions:
    dates: list[Date]
    times: dict[str, tuple[int, int]]
    codes: list[Code] = field(default_factory=list)
    numbers: list[Number] = field(default_factory=list)


def bare(code: str) -> str:
    """An identifier without what people change when they copy it: case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", code).lower()


def take_links(text: str) -> tuple[list[Code], str]:
    """The web and mail addresses, and the text without them."""
    links = [Code(token[0]) for token in _TOKEN.finditer(text) if token["link"]] if "://" in text or "@" in text else []
    return links, _TOKEN.sub(lambda token: " ; " if token["link"] else token[0], text) if links else text


def mentions_in(text: str) -> Mentions:
    links, text = take_links(text)
    dates, text = take_dates(in_digits(text))
    times, text = take_times(text)
    found = Mentions(dates, times, links)
    text = _RANGE.sub(r"\1 to \2", text)
    for token in _TOKEN.finditer(text):
        digits = token["number"]
        if not digits:
            if re.search(r"\d", token[0]):
                found.codes.append(Code(token[0]))
            continue
        before, after = text[max(token.start() - 24, 0) : token.start()], text[token.end() : token.end() + 10]
        number, is_ending = _number(token, before, after), bool(_ENDING.search(before))
        is_label = is_ending or before.endswith("#") or len(digits) > 9 or (digits[0] == "0" and len(digits) > 2)
        if token[0].isdigit() and is_label and not number.is_money:
            found.codes.append(Code(digits, is_ending))
        elif (token["unit"] or "").lower() not in ("st", "nd", "rd", "th") and not before.endswith("第"):
            found.numbers.append(number)
    return found


def _number(token: re.Match[str], before: str, after: str) -> Number:
    digits = token["number"].replace("'", "")
    digits = digits.replace(".", "").replace(",", ".") if re.search(r",\d\d?$", digits) else digits.replace(",", "")
    whole, _, decimals = digits.partition(".")
    scale = _SCALES.get((token["scale"] or "").strip(), 1)
    value, step = float(digits) * scale, 10.0 ** -len(decimals) * scale
    slack = step / 2
    if _ABOUT.search(before) or _ABOUT_AFTER.match(after):
        zeros = 0 if decimals else len(whole) - len(whole.rstrip("0"))
        slack = max(slack, min(step * 10**zeros, value / 10))
    is_money = bool(_MONEY_BEFORE.search(before) or _MONEY_AFTER.match(after) or len(token["before"] or "") > 1)
    unit = f"{before[-4:]}#{token['unit'] or ''}{after}"
    factors = next((factors for pattern, factors in _CONVERSIONS if pattern.search(unit)), ())
    other = value * 1000 if len(decimals) == 3 and whole != "0" else None
    minutes = next((value * size for pattern, size in ((_MINUTES, 1), (_HOURS, 60)) if re.search(pattern, unit)), None)
    is_percent, is_years = bool(_PERCENT.match(after)), bool(re.search(_YEARS, unit))
    return Number(token[0], value, slack, is_money, is_percent, other, factors, minutes, is_years)
