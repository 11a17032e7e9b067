"""What is valid in a set of tools, but will confuse a model or leave a write exposed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from langchain_reach.core.spec import ToolSpec
from langchain_reach.search.words import terms

# Words that any description might hold, and that tell no tool from another.
_EMPTY = frozenset(
    terms(
        "get look up lookup fetch retrieve return show find read call run do handle process tool function endpoint "
        "api data information info stuff thing various helper todo tbd description a an the of for by to one this s"
    )
)


@dataclass(frozen=True)
class Finding:
    kind: str
    names: list[str]
    message: str
    level: str = "warning"


def findings(specs: Sequence[ToolSpec], *, lasting_store: bool) -> Iterator[Finding]:
    words = {spec: frozenset(terms(spec.description)) - _EMPTY for spec in specs}
    if vague := [spec.name for spec in specs if _is_vague(spec, words[spec])]:
        yield Finding("vague", vague, "The description says little more than the name. Say what it gives, and when.")
    for group in _alike({spec.name: words[spec] for spec in specs}):
        yield Finding("overlap", group, "The descriptions are nearly the same. Say when to use which.")

    writes = [spec for spec in specs if spec.writes and not spec.pretence]
    if assumed := [spec.name for spec in writes if spec.assumed]:
        message = "Only assumed to write. Declare effect: read, which allows retries and caching, or effect: write."
        yield Finding("assumed_write", assumed, message)
    if bare := [spec.name for spec in writes if not spec.assumed and not _is_protected(spec)]:
        message = "Any caller can make this write unasked. Add scopes or approval, and key or idempotency_header."
        yield Finding("unprotected_write", bare, message)
    if writes and not lasting_store:
        yield Finding("memory_store", ["store"], "With memory://, a restart forgets which writes were made.")


def _is_vague(spec: ToolSpec, words: frozenset[str]) -> bool:
    if re.fullmatch(r"[A-Z]+ /\S*", spec.description):  # a request line stands in for a missing one
        return True
    return len(words) < 2 or (len(words) < 3 and words <= set(terms(spec.declared_name)))


def _is_protected(spec: ToolSpec) -> bool:
    policy = spec.policy
    return bool(policy.scopes or policy.approval or policy.key or policy.idempotency_header or policy.verify)


def _alike(words: dict[str, frozenset[str]]) -> Iterator[list[str]]:
    """The same words, or one more. Looking sets up keeps this linear, where comparing pairs would not."""
    by_words: dict[frozenset[str], list[str]] = defaultdict(list)
    for name, own in words.items():
        if len(own) >= 2:
            by_words[own].append(name)
    for own, names in by_words.items():
        shorter = [name for word in sorted(own) if 3 < len(own) < 50 for name in by_words.get(own - {word}, ())]
        if len(names) + len(shorter) > 1:
            yield [*shorter, *names]
