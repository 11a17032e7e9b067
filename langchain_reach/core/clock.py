"""Time, behind an object that tests replace."""

import asyncio
import time


class Clock:
    """The real clock."""

    def now(self) -> float:
        """Seconds since the epoch, for times that other processes read."""
        return time.time()

    def monotonic(self) -> float:
        """Seconds that never step back, for deadlines."""
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
