"""Whether a number follows from the known ones.

With enough operands and operations any number follows. So each kind of working is believed only where its results
are sparse: where an invented number of the same size and precision would seldom meet one.
"""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, combinations

from langchain_reach.team.facts.known import Known
from langchain_reach.team.facts.mentions import Number

_MOST_OPERANDS = 24
_MOST_CHANCE = 0.12
_SMALL = 4
_NOISE = 1e-7


def unfounded(numbers: Sequence[Number], known: Known, counts: Iterable[int]) -> list[Number]:
    """The numbers that are neither known nor worked out. `counts` are those of things outside the evidence."""
    values = sorted(known.quantities | known.totals.values)
    shares = sorted(known.totals.shares)
    spans = {abs((a - b).days) for a, b in combinations(known.few_dates()[:6], 2)}
    plain = {0, *counts, *spans, *(span + 1 for span in spans), *known.labels}
    years = sorted(span / 365.25 for span in spans if span >= 365)

    def is_known(number: Number) -> bool:
        if not number.is_money and (number.value in plain or number.text in known.codes):
            return True
        cents = round(number.value * 100, 6)
        rounding = 0 if number.slack == 0.5 else number.slack  # in another unit, a whole number must be exact
        return bool(
            _near(values, number.value, number.slack)
            or (number.other_reading and _near(values, number.other_reading, 0))
            or (number.is_percent and (number.value == 100 or _near(values, number.value / 100, number.slack / 100)))
            or (
                (number.is_money or number.slack == 0.005)
                and cents.is_integer()
                and _near(values, cents, rounding * 100)
            )
            or (number.is_percent and _near(shares, number.value, number.slack))
            or (number.is_years and _near(years, number.value, number.slack))
            or any(_near(values, number.value * factor, rounding * factor) for factor in number.factors)
        )

    open_ = [number for number in dict.fromkeys(numbers) if not is_known(number)]
    few = [sorted(pool) for pool in (known.quantities, values) if len(pool) <= _MOST_OPERANDS]
    for _ in range(3):  # a tax follows from a subtotal, and a total from both
        doubted = set(open_)
        places = {number: place for place, number in enumerate(numbers)}
        open_ = [n for n in open_ if not _follows(n, _neighbours(numbers, places[n], doubted), few, known)]
        if len(open_) == len(doubted):
            break
    return open_


def past_bounds(bounds: Sequence[float], known: Known) -> Iterator[float]:
    """How many values of each column lie on either side of each bound, and their sums."""
    for column in known.totals.columns[:_MOST_OPERANDS]:
        for bound in bounds:
            for side in (operator.lt, operator.le, operator.gt, operator.ge):
                part = [abs(value) for value in column if side(abs(value), bound)]
                yield from (len(part), sum(part))


def _neighbours(numbers: Sequence[Number], place: int, doubted: set[Number]) -> list[Number]:
    around = numbers[max(place - _MOST_OPERANDS // 2, 0) : place + _MOST_OPERANDS // 2]
    return [number for number in around if number not in doubted]


def _follows(number: Number, shown: Sequence[Number], few: Sequence[Sequence[float]], known: Known) -> bool:
    prices = known.prices
    alike = [each.value for each in shown if each.is_money == number.is_money and not each.is_percent]
    stated = [each.value for each in shown]
    rates = [each.value / 100 for each in shown if each.is_percent]
    if number.is_percent:
        of_known = (100 * part / whole for part in stated for pool in few[:1] for whole in pool if 0 < part < whole)
        return any(_is_sparse_hit(number, shares) for shares in (*map(_shares, (stated, *few)), of_known))
    workings = [_runs(alike), _sums(alike)]
    for pool in (stated, *few):
        # A small whole number that is no price is a count, and money plus a count means nothing.
        terms = [n for n in pool if not (number.is_money and n <= _SMALL and n % 1 == 0) or n in prices or n in alike]
        workings += [_sums(terms), _products(pool, number, prices)]
        workings.append(n * factor for n in pool for rate in rates for factor in (rate, 1 + rate, 1 - rate))
    if len(prices) * len(known.rates) <= _MOST_OPERANDS:  # a discount or a tax on some number of one thing
        counts = [1, *(each.value for each in shown if not each.is_money and not each.is_percent)]
        factors = [factor for rate in known.rates for factor in (rate, 1 + rate, 1 - rate)]
        workings.append(price * count * factor for price in prices for count in counts for factor in factors)
    return any(_is_sparse_hit(number, results) for results in workings)


def _runs(values: Sequence[float]) -> Iterator[float]:
    for start in range(len(values)):
        yield from accumulate(values[start:])


def _sums(values: Sequence[float]) -> Iterator[float]:
    for a, b in combinations(values, 2):
        yield from (a + b, abs(a - b))


def _products(values: Sequence[float], number: Number, prices: set[float]) -> Iterator[float]:
    for a, b in combinations(values, 2):
        if a not in prices or b not in prices:
            yield a * b
        # A quotient that is rounded to a whole number meets too much.
        if a and b and ((ratio := max(a, b) / min(a, b)).is_integer() or number.slack != 0.5):
            yield ratio


def _shares(values: Sequence[float]) -> Iterator[float]:
    for a, b in combinations(sorted(filter(None, values)), 2):
        yield from (100 * a / b, 100 * (b - a) / b, 100 * (b - a) / a)


def _is_sparse_hit(number: Number, results: Iterable[float]) -> bool:
    ordered = sorted({round(result, 6) for result in results})
    # Unless the draft says "about", a sum that is off by 40 cents is another sum.
    slack = 0.005 if number.is_money and number.slack == 0.5 else number.slack
    if not _near(ordered, number.value, slack):
        return False
    reach = max(number.value / 2, 20 * number.slack)
    return (_near(ordered, number.value, reach) - 1) * number.slack / reach <= _MOST_CHANCE


def _near(ordered: Sequence[float], value: float, slack: float) -> int:
    slack += _NOISE + value * 1e-12
    return bisect_right(ordered, value + slack) - bisect_left(ordered, value - slack)
