"""A topic with references, which no value can widen or turn into another topic."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_reach.connectors.http.escaping import refusal, spell
from langchain_reach.core.templates import Unresolved, lookup, references, render


@dataclass(frozen=True)
class TopicRules:
    """
    Attributes:
        value: What a reference may be filled with, and `value_help` the same in words.
        problem: What is wrong with a whole topic, given whether it is received from.
    """

    value: re.Pattern[str]
    value_help: str
    problem: Callable[[str, bool], str | None]


class Topic:
    """Raises `ValueError` for a template that could give no legal topic."""

    def __init__(self, template: str, rules: TopicRules, receives: bool) -> None:
        self._template, self._rules, self._receives = template, rules, receives
        self._paths = tuple(references(template))
        if problem := rules.problem(re.sub(r"\{\{[^{}]*\}\}", "x", template), receives):
            raise ValueError(problem)

    def fill(self, scope: Mapping[str, Any]) -> str:
        if not self._paths:
            return self._template
        for path in self._paths:
            try:
                value = lookup(path, scope)
            except Unresolved:
                value = None
            if value is None or isinstance(value, dict | list) or not self._rules.value.fullmatch(spell(value)):
                raise refusal(path[-1], f"goes in a topic, so it needs {self._rules.value_help}")
        topic = spell(render(self._template, scope, spell))
        if problem := self._rules.problem(topic, self._receives):
            raise refusal(self._paths[0][-1], problem)
        return topic
