"""Writing numbers as digits, whether they came as English words, Chinese numerals or full-width forms."""

import re
import unicodedata
from decimal import Decimal

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split())}
_WORDS |= {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_WORD, _SCALE = "|".join(_WORDS), "|".join(_SCALES)
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -])?(?:{_WORD})\b"
_ENGLISH = re.compile(
    rf"\b(?:{_UNDER_100}|a(?= (?:{_SCALE})))(?: (?:{_SCALE})\b(?:(?: and)? {_UNDER_100})?){{0,4}}", re.I | re.A
)

_DIGITS = {char: n for row in ("零一二三四五六七八九", "〇壹贰叁肆伍陆柒捌玖") for n, char in enumerate(row)} | {
    "两": 2
}
_UNITS = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000, "万": 10**4, "亿": 10**8}
_DIGIT = f"[{''.join(_DIGITS)}]"
_CHINESE = re.compile(
    rf"(?<![\d.第周期])((?:{_DIGIT}|[十拾])[{''.join([*_DIGITS, *_UNITS])}]{{0,24}})"
    rf"(?:点({_DIGIT}{{1,6}})(?![十刻分]|{_DIGIT})([万亿])?)?"
)
# Without a measure word, a numeral may be part of a name or an idiom: 张三, 十分, 三星.
_MEASURE = re.compile(
    r"[多余]?(?:[元块圆角毛个件笔张台箱条位人名次天年月日号份间晚瓶本套单家项吨米度岁股包盒辆倍折]"
    r"|点[半钟整]|分钟|小时|[美欧]元|公[斤里])"
)
_CLOCK = re.compile(r"[午上晨]#点(?!.刻)|点#分")
_MONEY = re.compile(r"[元圆]|块钱| (?:dollar|euro|pound|cent|yuan)")
_MIXED = re.compile(r"(\d{1,4})亿(\d{1,4})万|(\d{1,4})万(\d{4}|\d千)")
_FRACTION = re.compile(r"([百千万])分之(\d{1,9}(?:\.\d{1,9})?)")
_CHANGE = re.compile(
    r"(?<![\d.])(\d{1,15})(?:[元块](\d)(?:(?:[角毛]|(?<=0)(?=\d分))(?:(\d)分?)?|(?![\d.\w]))"
    r"| dollars? and (\d\d?) cents?)"
)


def in_digits(text: str) -> str:
    if not text.isascii():
        text = re.sub(r"(?<=\d)，", "， ", re.sub(r"[①-⒛²³¹]", " ", text))  # a Chinese comma separates no thousands
        text = unicodedata.normalize("NFKC", text).translate({0x2010: "-", 0x2212: "-"})
        text = _CHINESE.sub(_chinese, _MIXED.sub(_mixed, text))
        text = _FRACTION.sub(_in_percent, text.replace("百分之百", "100%"))
    return _CHANGE.sub(_with_change, _ENGLISH.sub(_english, text))


def _english(match: re.Match[str]) -> str:
    total = part = 0
    for word in re.split("[ -]", match[0].lower()):
        if word == "hundred":
            part *= 100
        elif word in _SCALES:
            total, part = total + part * _SCALES[word], 0
        else:
            part += _WORDS.get(word, word == "a")
    return _unless_figure_of_speech(match, total + part)


def _chinese(match: re.Match[str]) -> str:
    whole, decimals, scale = match.groups()
    before, after = match.string[max(match.start() - 2, 0) : match.start()], match.string[match.end() : match.end() + 4]
    sure = _MEASURE.match(after) or before.endswith(("分之", "月")) or _CLOCK.search(f"{before}#{after}")
    has_units = any(char in _UNITS for char in whole)
    change = (
        match.string.endswith(("元", "块", "角", "毛"), 0, match.start()) and match.string[match.end() :][:1] in "分。,"
    )
    if not (sure or change or decimals or (has_units and len(whole) > 2)):
        return match[0]
    if not has_units and len(whole) > 1:
        return (
            "".join(str(_DIGITS[char]) for char in whole) if len(whole) > 2 or whole[0] == "零" else match[0]
        )  # 两三天 is a guess
    if decimals:
        return f"{_value(whole)}.{''.join(str(_DIGITS[char]) for char in decimals)}{scale or ''}"
    return str(_value(whole)) if change else _unless_figure_of_speech(match, _value(whole))


def _value(numeral: str) -> int:
    for unit in sorted(_UNITS, key=_UNITS.__getitem__, reverse=True):
        before, found, after = numeral.partition(unit)
        if found:
            # 三百五 is 350, and 三百零五 is 305.
            rest = _DIGITS[after] * _UNITS[unit] // 10 if after in _DIGITS else _value(after)
            return (_value(before) or 1) * _UNITS[unit] + rest
    return _DIGITS.get(numeral[-1:], 0)


def _unless_figure_of_speech(match: re.Match[str], value: int) -> str:
    """ "One moment" and "两个办法" count nothing in the results."""
    text, start, end = match.string, match.start(), match.end()
    counts = (
        _MONEY.match(text, end)
        or text.startswith(("月", "角", "毛", "点"), end)
        or text.endswith(("月", "分之"), 0, start)
    )
    return str(value) if value > 2 or counts else match[0]


def _in_percent(match: re.Match[str]) -> str:
    return f"{Decimal(match[2]) * 100 / _UNITS[match[1]]:f}%"


def _mixed(match: re.Match[str]) -> str:
    if match[1]:
        return f"{match[1]}{match[2]:0>4}万"
    return match[3] + match[4].replace("千", "000")


def _with_change(match: re.Match[str]) -> str:
    cents = int(match[4] or match[2] + (match[3] or "0"))
    return f"{int(match[1]) + Decimal(cents) / 100:.2f}元" if match[2] else f"${match[1]}.{cents:02}"
