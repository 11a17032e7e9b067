"""The retry budget of a target: retries are paid for by successes, so an outage adds almost no traffic."""

_TOKENS = 20.0
_REFUND = 0.5


class Budget:
    """Threads may race here: a token more or less does no harm."""

    def __init__(self) -> None:
        self.tokens = _TOKENS

    def spend(self) -> bool:
        if self.tokens < 1:
            return False
        self.tokens -= 1
        return True

    def restore(self) -> None:
        """Take back the token of a retry that was never sent."""
        self.tokens = min(self.tokens + 1, _TOKENS)

    def refund(self) -> None:
        if self.tokens < _TOKENS:
            self.tokens += _REFUND
