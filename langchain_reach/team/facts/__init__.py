"""Checking in code that a draft answer sticks to the facts."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_reach.team.facts.trouble import Trouble

__all__ = ["Trouble", "check_draft"]


def check_draft(
    draft: str, conversation: Sequence[str], evidence: Sequence[Any], troubles: Sequence[Trouble]
) -> list[str]:
    """One sentence for each problem of the draft, which tells the model how to mend it."""
    known = " ".join(map(str, [*conversation, *evidence, *troubles])).lower()
    codes = dict.fromkeys(re.findall(r"[A-Za-z][A-Za-z-]*\d[A-Za-z\d-]*", draft))
    problems = [f"{code} is not in the results: correct or remove it." for code in codes if code.lower() not in known]
    if not re.search(r"(?i)\b(not|fail|unable|unknown|uncertain|may|declined)|n't|[未不没无]|失败", draft):
        problems += [f"Say that {trouble.tool} did not succeed ({trouble.kind})." for trouble in troubles]
    return problems
