"""The endpoints of a target, and which of them are believed to be well."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_reach.schemas.digests import digest

# A login, whose password may hold any character unescaped, and whatever options follow the path.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^/:@?#\[]*:(?!\d+[/?]).*@|[^/?]*@)|[?#;].*")
_FIRST_PROBE = 0.5
_FIRST_PROBE_AFTER_HANG = 5.0
_SLOWEST_PROBE = 5.0
_LONGEST_DISTRUST = 60.0


@dataclass(eq=False)
class Endpoint:
    """A failure only moves an endpoint to the back of the line. It takes a breaker to refuse calls."""

    address: str | None = field(repr=False)
    label: str  # safe to show and to store
    problem: str | None = None
    since: float = 0.0  # when the problem began
    failed_probe: bool = False
    hung: bool = False  # it has timed out, and answered no call since
    on_trial: bool = False  # one call is finding out whether it still hangs
    probe_at: float = 0.0
    relapses: int = 0

    @property
    def trusted(self) -> bool:
        return self.problem is None and not self.on_trial

    def failed(self, problem: str, now: float, hung: bool) -> None:
        # One that passes its probes and fails real calls is trusted later each time.
        if self.problem is None:
            first = _FIRST_PROBE_AFTER_HANG if self.on_trial else _FIRST_PROBE
            self.probe_at = now + min(first * 2 ** min(self.relapses, 10), _LONGEST_DISTRUST)
            self.relapses += 1
            self.since = now
        self.problem, self.hung = problem, hung

    def answered(self) -> None:
        self.problem, self.relapses, self.hung, self.failed_probe = None, 0, False, False

    def claim_probe(self, now: float, seconds: float) -> bool:
        """Whether a probe is due. If so, no other is for `seconds`."""
        if self.problem is None or now < self.probe_at:
            return False
        self.probe_at = now + seconds
        return True

    def probed(self, problem: str | None, now: float, hung: bool) -> None:
        self.hung |= hung
        if self.problem is None:
            self.since = now
        self.problem, self.failed_probe = problem, problem is not None
        self.probe_at = now + min(_FIRST_PROBE * max(self.relapses, 1), _SLOWEST_PROBE)


def in_line(endpoints: list[Endpoint]) -> list[Endpoint]:
    """The trusted ones as they are preferred. Then those that fail quickly, and of these the last to have worked."""
    if all(endpoint.trusted for endpoint in endpoints):
        return endpoints
    return sorted(endpoints, key=lambda each: (0, False, 0.0) if each.trusted else (1, each.hung, -each.since))


def endpoints_of(addresses: Sequence[str]) -> list[Endpoint]:
    """A target with no address, such as a function, has one nameless endpoint."""
    found: dict[str, Endpoint] = {}
    for address in dict.fromkeys(addresses):
        label = _CREDENTIALS.sub("", address)
        if label in found:
            label += f"#{digest(address)[:6]}"
        found[label] = Endpoint(address, label)
    return list(found.values()) or [Endpoint(None, "")]
