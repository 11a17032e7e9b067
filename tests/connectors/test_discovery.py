import pytest

from langchain_reach import ConfigError, ToolFailure
from langchain_reach.connectors.discovery import first_answer


def asking(asked, **answers):
    def ask(place):
        asked.append(place)
        if isinstance(answers[place], Exception):
            raise answers[place]
        return answers[place]

    return ask


def test_no_place_is_asked_after_one_has_answered():
    asked = []
    assert first_answer("abc", asking(asked, a=ToolFailure("timeout", "slow"), b="tools", c="others")) == "tools"
    assert asked == ["a", "b"]


def test_when_all_fail_the_preferred_one_says_why():
    with pytest.raises(ToolFailure, match="slow"):
        first_answer("ab", asking([], a=ToolFailure("timeout", "slow"), b=ToolFailure("unavailable", "down")))


def test_a_wrong_declaration_is_not_hidden_by_the_next_place():
    with pytest.raises(ConfigError):
        first_answer("ab", asking([], a=ConfigError("wrong"), b="tools"))
