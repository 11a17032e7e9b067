"""A step that did not end in a success."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trouble:
    """`kind` is an error kind, such as `outcome_unknown` or `declined`, or a word for a step that did not run."""

    step: str
    tool: str
    kind: str
    message: str
