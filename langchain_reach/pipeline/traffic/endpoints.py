"""The endpoints of a target, and which of them are believed to be well."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_reach.schemas.digests import digest

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|[?#].*")
_FIRST_PROBE = 0.5
_SLOWEST_PROBE = 5.0
_LONGEST_DISTRUST = 60.0


@dataclass(eq=False)
class Endpoint:
    """A failure only moves an endpoint to the back of the line. It takes a breaker to refuse calls."""

    address: str | None = field(repr=False)
    label: str  # safe to show and to store
    problem: str | None = None
    probe_at: float = 0.0
    relapses: int = 0

    def failed(self, problem: str, now: float) -> None:
        # One that passes its probes and fails real calls is trusted later each time.
        if self.problem is None:
            self.probe_at = now + min(_FIRST_PROBE * 2 ** min(self.relapses, 10), _LONGEST_DISTRUST)
            self.relapses += 1
        self.problem = problem

    def answered(self) -> None:
        self.problem, self.relapses = None, 0

    def claim_probe(self, now: float, seconds: float) -> bool:
        """Whether a probe is due. If so, no other is for `seconds`."""
        if self.problem is None or now < self.probe_at:
            return False
        self.probe_at = now + seconds
        return True

    def probed(self, problem: str | None, now: float) -> None:
        self.problem = problem
        self.probe_at = now + min(_FIRST_PROBE * max(self.relapses, 1), _SLOWEST_PROBE)


def endpoints_of(addresses: Sequence[str]) -> list[Endpoint]:
    """A target with no address, such as a function, has one nameless endpoint."""
    found: dict[str, Endpoint] = {}
    for address in dict.fromkeys(addresses):
        label = _CREDENTIALS.sub("", address)
        if label in found:
            label += f"#{digest(address)[:6]}"
        found[label] = Endpoint(address, label)
    return list(found.values()) or [Endpoint(None, "")]
