"""Counts and states in Prometheus's text format."""

import contextlib
from collections.abc import Iterable, Iterator

from langchain_reach.core.errors import StoreError
from langchain_reach.reach import Reach

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
_QUANTILES = {"p50": "0.5", "p95": "0.95", "p99": "0.99"}

_Samples = Iterable[tuple[dict[str, str], float]]


async def exposition(reach: Reach) -> str:
    tools, targets = reach.stats().items(), (await reach.ahealth(probe=False)).items()
    outcomes = [
        ({"tool": name, "outcome": outcome}, count)
        for name, tool in tools
        for outcome, count in {"ok": tool["ok"], **tool["errors"]}.items()
    ]
    retries = [({"tool": name}, tool["retries"]) for name, tool in tools]
    seconds = [({"tool": name, "quantile": q}, tool[rank]) for name, tool in tools for rank, q in _QUANTILES.items()]
    up = [({"target": name}, int(target["ok"])) for name, target in targets]
    breakers = [
        ({"target": name, "tool": tool}, int(position == "open"))
        for name, target in targets
        for tool, position in target["tools"].items()
    ]
    unsettled: _Samples = []
    with contextlib.suppress(StoreError):  # the rest matters most when the store is down
        unsettled = [({}, len(await reach.aunsettled()))]
    lines = [
        *_family("reach_calls_total", "counter", "Calls, by how they ended.", outcomes),
        *_family("reach_retries_total", "counter", "Requests after a call's first.", retries),
        *_family("reach_call_seconds", "summary", "Time taken by a tool's latest calls.", seconds),
        *_family("reach_target_up", "gauge", "0 while a target is down.", up),
        *_family("reach_breaker_open", "gauge", "1 while a tool's breakers are all open.", breakers),
        *_family("reach_unsettled_writes", "gauge", "Writes that may or may not have happened.", unsettled),
    ]
    return "\n".join(lines) + "\n"


def _family(name: str, kind: str, meaning: str, samples: _Samples) -> Iterator[str]:
    yield f"# HELP {name} {meaning}"
    yield f"# TYPE {name} {kind}"
    for labels, value in samples:
        pairs = ",".join(f'{label}="{text.translate(_ESCAPES)}"' for label, text in labels.items())
        yield f"{name}{{{pairs}}} {value}" if pairs else f"{name} {value}"
