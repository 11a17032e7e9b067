"""The line in which calls wait for a rate limit."""

from langchain_reach.runtime.slots import Slots


class Line(Slots):
    """Its one slot is the head of the line."""

    def __init__(self) -> None:
        super().__init__(1)

    def reset_after_fork(self) -> None:
        super().reset_after_fork()
        self.moves_at = 0.0  # the head sleeps until then, on the monotonic clock
        self.asking: set[object] = set()  # calls that have left it to ask a shared store for their share
