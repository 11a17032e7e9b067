"""Everything that the conversation and the evidence say, indexed once."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from langchain_reach.team.facts.dates import Day
from langchain_reach.team.facts.mentions import bare, mentions_in
from langchain_reach.team.facts.tables import Totals, as_number, is_cents, is_label, is_price

_STAMP = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)[\d:.+Z-]*)?")
_PLAIN_CODE = re.compile(r"[A-Z]{1,2}[-_]?\d+|[A-Z]{3,}[-_]\d+")
_HASH = re.compile(r"[0-9a-f]{32,64}|[0-9a-f-]{36}")  # people name these by their start
_RATE = re.compile(r"percent|pct|(?:tax|vat|discount|fee)_?rate|[税费]率", re.I)
_FEW = 40


class Known:
    def __init__(self, sources: Iterable[Any]) -> None:
        self.codes: set[str] = set()
        self.days: set[Day] = set()
        self.times: set[tuple[int, int]] = set()
        self.quantities: set[float] = set()
        self.totals = Totals()
        self.labels: set[float] = set()  # true as they stand, but not as money or in a sum: ids, years, cents
        self.prices: set[float] = set()
        self.rates: set[float] = set()  # of discounts, taxes and fees, as fractions
        self.minutes: set[int] = set()
        self._read: set[str] = set()
        by_key: dict[str, list[Any]] = defaultdict(list)
        waiting: list[tuple[str, Any]] = [("", source) for source in sources]
        while waiting:
            key, value = waiting.pop()
            if isinstance(value, str) and value.startswith(("{", "[")):
                with suppress(ValueError, RecursionError):
                    value = json.loads(value)
            if isinstance(value, dict):
                waiting += [(str(name), each) for name, each in value.items()]
            elif isinstance(value, list | tuple):
                waiting += [(key, each) for each in value]
                if len(value) != 1:
                    self.totals.add(key, value)
            else:
                by_key[key].append(value)
        for key, values in by_key.items():
            self._text(key.replace("_", " "))
            self._column(key, values)
        self.labels.update(year for year, _, _ in self.days if year)

    def few_dates(self) -> list[date]:
        """The dates, if they are so few that what follows from them is no matter of chance."""
        dates = []
        for day in self.days if len(self.days) <= _FEW else ():
            with suppress(ValueError):
                dates.append(date(day[0] or max(self.days)[0] or 2000, *day[1:]))
        return dates

    def _column(self, key: str, values: list[Any]) -> None:
        label, cents = is_label(key), is_cents(key)
        numbers = []
        for value in values:
            if (number := as_number(value)) is None:
                self._text(str(value))
                continue
            number = abs(number)
            if number.is_integer():
                self.codes.add(str(value).lstrip("-"))
            if not label and (1e9 < number < 4e9 or 1e12 < number < 4e12):
                self._text(datetime.fromtimestamp(number if number < 4e9 else number / 1000, UTC).isoformat())
            elif 19000101 < number < 21000101:
                self.days.add((int(number) // 10000, int(number) // 100 % 100, int(number) % 100))
            if label or cents:
                self.labels.add(number)
            if not label:
                numbers.append(number / 100 if cents else number)
        self.quantities.update(numbers)
        self.prices.update(numbers if is_price(key) else ())
        self.rates.update(number / 100 if number >= 1 else number for number in numbers if _RATE.search(key))
        self.minutes.update(map(int, numbers) if "minutes" in key.lower() else ())
        if key and len(numbers) > 1:  # the same field of several results
            self.totals.values.update((sum(numbers), sum(numbers) / len(numbers)))

    def _text(self, text: str) -> None:
        if text in self._read:
            return
        self._read.add(text)
        if stamp := _STAMP.fullmatch(text):  # this and the next are short cuts for what fills large tables
            self.days.add((int(stamp[1]), int(stamp[2]), int(stamp[3])))
            self.times.update([(int(stamp[4]) % 12, int(stamp[5]))] if stamp[4] else ())
        elif _PLAIN_CODE.fullmatch(text):
            self._code(text)
        else:
            found = mentions_in(text)
            self.codes.add(bare(text[:100]))
            self.days.update(day for each in found.dates for day in each.readings)
            self.times.update(found.times.values())
            for code in found.codes:
                self._code(code.text)
            if 2 < len(found.numbers) <= _FEW:  # "12 passed, 3 failed, 1 skipped" has a total
                for sentence in re.split(r"\. |[。\n]", text) if len(self._read) <= _FEW * 5 else ():
                    self.totals.values.add(sum(number.value for number in mentions_in(sentence).numbers))
            for number in found.numbers:
                self.codes.add(bare(number.text))
                self.minutes.update([int(number.minutes)] if number.minutes else ())
                self.rates.update([number.value / 100] if number.is_percent else ())
                self.quantities.update(filter(None, (number.value, number.other_reading)))

    def _code(self, code: str) -> None:
        self.codes.update((bare(code), bare(code.removeprefix("v"))))
        if _HASH.fullmatch(code):
            self.codes.update(code[:size] for size in range(7, 13))
        self.codes.update(part.lower() for part in re.findall(r"[^\W_]+", code))
        self.codes.update(re.findall(r"\d{3,}", code))
