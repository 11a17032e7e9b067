"""What there must be only one of."""

from typing import NoReturn, Self


class Shared:
    """A copy of a `Reach`, a tool or an agent must share the ledger and the limits."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A Reach and its tools hold connections and credentials, and cannot be pickled. "
            "Build one in each process: those with the same store share their record of writes."
        )
