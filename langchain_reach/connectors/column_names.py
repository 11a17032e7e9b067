"""Names for the columns of a result, so that no value is lost when a row becomes an object."""

from collections.abc import Callable, Sequence


def distinct(names: Sequence[str], fold: Callable[[str], str] = str) -> list[str]:
    """A second `id` becomes `id_2`, unless a column has that name. Names clash if `fold` makes them equal."""
    given = set(map(fold, names))
    if len(given) == len(names):
        return list(names)
    chosen: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while fold(free) in chosen or (number > 1 and fold(free) in given):
            number += 1
            free = f"{name}_{number}"
        chosen[fold(free)] = free
    return list(chosen.values())
