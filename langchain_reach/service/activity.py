"""Audit records as counts and latencies over time."""

import math
from collections.abc import Sequence
from typing import Any

MOST_RECORDS = 5000

_BUCKETS = 30
_NO_FAILURE = ("ok", "paused", "pending")


def summary(records: Sequence[dict[str, Any]], start: float, end: float) -> dict[str, Any]:
    """Where the records were cut short, the period shrinks to what they cover, so that no gap reads as quiet."""
    cut_short = len(records) >= MOST_RECORDS
    if cut_short:
        start = min(record["time"] for record in records)
    width = max(end - start, 1e-3) / _BUCKETS
    buckets: list[list[dict[str, Any]]] = [[] for _ in range(_BUCKETS)]
    for record in records:
        buckets[min(max(int((record["time"] - start) / width), 0), _BUCKETS - 1)].append(record)
    over_time = [{"time": start + place * width, **_tally(bucket)} for place, bucket in enumerate(buckets)]
    return {"start": start, "end": end, "cut_short": cut_short, **_tally(records), "buckets": over_time}


def _tally(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    seconds = sorted(record["duration"] for record in records)
    ranks = {f"p{rank}": seconds[math.ceil(len(seconds) * rank / 100) - 1] if seconds else None for rank in (50, 95)}
    return {"calls": len(records), "failed": sum(record["outcome"] not in _NO_FAILURE for record in records), **ranks}
