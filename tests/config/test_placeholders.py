import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.config.placeholders import fill
from langchain_reach.core.errors import ConfigError

NOISE = st.lists(st.sampled_from(["$", "{", "}", "${", ":-", ":", "A", "B", " ", "\n", "é", "\\1"])).map("".join)


def filled(text, **variables):
    return fill({"k": text}, variables, "r.yaml:")[0]["k"]


def test_defaults_and_literals():
    assert filled("${A}/${B:-x:1}/${E:-y}/${E}/${B:-}/$${A}/$A", A="a", E="") == "a/x:1/y///${A}/$A"


@pytest.mark.parametrize("text", ["${", "${}", "${A", "${1A}", "${ A }", "${A:x}", "${A-x}", "${A:-${B}}"])
def test_a_malformed_placeholder_is_an_error(text):
    with pytest.raises(ConfigError, match="k: malformed placeholder"):
        filled(text, A="a", B="b")


@given(NOISE)
def test_a_value_is_never_expanded_again(value):
    assert filled("<${A}>", A=value, B="b") == f"<{value}>"


@given(NOISE)
def test_any_text_can_be_escaped(text):
    assert filled(text.replace("${", "$${")) == text


@given(NOISE)
def test_no_placeholder_survives_unnoticed(text):
    try:
        assert filled(text, A="a").count("${") <= text.count("$$") + text.count(":-")
    except ConfigError as error:
        assert "malformed" in str(error) or "not set" in str(error)
