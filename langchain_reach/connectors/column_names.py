"""Names for the columns of a result, so that no value is lost when a row becomes an object."""

from collections.abc import Callable, Sequence


def distinct(names: Sequence[str], fold: Callable[[str], str] = str) -> list[str]:
    """A second `id` becomes `id_2`, unless a column has that name. Names clash if `fold` makes them equal."""
    given = set(map(fold, names))
    if len(given) == len(names):
        return list(names)
    chosen: dict[str, str] = {}
    last: dict[str, int] = {}  # so that many columns of one name do not each count from 1
    for name in names:
        free, number = name, last.get(fold(name), 1)
        while fold(free) in chosen or (number > 1 and fold(free) in given):
            number += 1
            free = f"{name}_{number}"
        chosen[fold(free)], last[fold(name)] = free, number
    return list(chosen.values())
