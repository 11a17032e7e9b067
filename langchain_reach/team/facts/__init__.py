"""Checking in code that a draft answer sticks to the facts."""

from collections.abc import Sequence
from typing import Any

from langchain_reach.team.facts.claims import invented
from langchain_reach.team.facts.known import Known
from langchain_reach.team.facts.trouble import Trouble, confirms, denied, passed_over

__all__ = ["Trouble", "check_draft", "confirms", "denied"]


def check_draft(
    draft: str, conversation: Sequence[str], evidence: Sequence[Any], troubles: Sequence[Trouble]
) -> list[str]:
    """One sentence for each problem of the draft, which tells the model how to mend it.

    Args:
        conversation: What the user and the system said, and answers that were accepted earlier.
        evidence: The arguments and results of the steps, as JSON data or text.
        troubles: The steps that failed, are unknown, were declined or did not run.
    """
    problems = passed_over(draft, troubles)
    said = [f"{trouble.step} {trouble.tool} {trouble.message}" for trouble in troubles]
    return invented(draft, Known([*conversation, *evidence, *said]), len(troubles)) + problems
