"""Keeping a fraction exact."""

from decimal import Decimal


def narrowed(number: Decimal | str) -> float | Decimal:
    """The float that is written with the same value, if there is one. Else the Decimal."""
    exact = Decimal(number)
    near = float(exact)
    return near if Decimal(repr(near)) == exact else exact
