import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach import Reach, Result, ToolFailure
from tests.support.markup import MARKUP, Page

KEY = "zq81-Vb7w-0Lm3-kk29"


def target(**keys):
    return Reach.from_config({"targets": {"shop": {"protocol": "rest", "endpoint": "http://127.0.0.1", **keys}}})


def result_of(value, **args):
    with Reach(store="memory://") as reach:
        reach.add(lambda pin="": value, name="look", description="Look.", effect="read")
        return reach.call("look", args)


def test_a_result_shows_its_outcome_and_what_the_model_reads():
    text = Page(result_of({"status": "shipped"})._repr_html_()).text
    assert text.startswith("look ok 1 attempt")
    assert text.endswith('{"status":"shipped"}')


def test_a_small_result_has_its_value_or_error_in_its_repr():
    assert repr(result_of({"a": [1, 2]})).startswith("Result(tool='look', value={'a': [1, 2]}, attempts=1,")
    assert "error=ToolFailure('timeout', 'Slow.')" in repr(Result("look", error=ToolFailure("timeout", "Slow.")))


@pytest.mark.parametrize(
    "make",
    [
        lambda: [{"id": number, "name": "x" * 20} for number in range(50_000)],
        lambda: {str(number): [number] for number in range(50_000)},
        lambda: "x" * 2_000_000,
    ],
)
def test_a_large_result_is_cut_short(make):
    result = result_of(make())
    assert len(repr(result)) < 600
    assert len(result._repr_html_()) < 4000
    assert "The whole answer is in .value" in result._repr_html_()


def test_text_from_a_call_stays_text():
    page = Page(Result(MARKUP, text=MARKUP, warnings=[MARKUP], source=f"{MARKUP}2")._repr_html_())
    assert set(page.tags) == {"div", "b", "span"}
    assert page.text.count(MARKUP) == 4


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("<>&\"'\ud800\x1b")))
def test_any_text_gives_the_same_elements_and_can_be_saved(text):
    source = Result(text, text=text)._repr_html_()
    assert Page(source.encode().decode()).tags == Page(Result("a")._repr_html_()).tags


@pytest.mark.parametrize("before", [0, 390, 790])
def test_no_credential_shows_in_a_result_even_at_the_cut(monkeypatch, before):
    monkeypatch.setenv("BANK_API_KEY", KEY)
    for result in (result_of("x" * before + KEY), result_of({"access_token": KEY[::-1]}, pin=KEY[::-1])):
        shown = repr(result) + result._repr_html_()
        assert KEY[:4] not in shown
        assert KEY[::-1] not in shown


def test_a_reach_lists_its_tools_as_text_and_without_credentials():
    tool = {"request": "POST /pay", "description": f"{MARKUP} {KEY}", "approval": True, "scopes": ["pay"], "mock": 1}
    with target(auth={"type": "bearer", "token": KEY}, tools={"pay": tool}) as reach:
        reach.disable("pay")
        page = Page(reach._repr_html_())
    assert page.text.endswith(f"payshopwrite mock approval disabledpay{MARKUP} [hidden]")
    assert not {"script", "img"} & set(page.tags)


def test_ten_thousand_tools_are_cut_short():
    with target(tools={f"t{n}": {"request": f"GET /{n}", "description": "word " * 99} for n in range(10_000)}) as reach:
        source = reach._repr_html_()
    assert "and 9,975 more" in source
    assert len(source) < 30_000


def test_an_empty_reach_says_so():
    assert Page(Reach()._repr_html_()).text == "Reach 0 tools"
