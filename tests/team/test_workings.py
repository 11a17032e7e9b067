import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from langchain_reach.team.facts import Doubt, check_draft
from langchain_reach.team.facts.mentions import mentions_in
from langchain_reach.team.facts.workings import works_out
from tests.team.labelled import drafts

HELD = {1, 3, 9, 12.5, 28, 42, 488, 612, 48210}


def clears(figure, working, held=HELD):
    return works_out(working, mentions_in(figure).numbers, held)


@pytest.mark.parametrize(
    ("figure", "working"),
    [
        ("18.5", "18.5 = 28 + 3 - 12.5"),
        ("3.5", "1. 3.5 dozen = 42 ÷ 12 = 3.5."),
        ("25%", "25% ≈ (612 − 488) / 488 × 100"),
        ("25.4%", "31 = 28 + 3; 25.4 = (612 - 488) / 488"),
        ("13.4", "Here:\n- 13.4 ＝ 48,210 / 60 / 60。"),
        ("-19", "-19 = -28 + 9"),
        ("about 1,100", "1100 = 612 + 488 + 28"),
        ("5.4k", "5.4k = 48210 / 9"),
    ],
)
def test_true_arithmetic_on_held_values_clears_its_figure(figure, working):
    assert clears(figure, working)


@pytest.mark.parametrize(
    ("figure", "working"),
    [
        ("7", "7 = 3 + 9"),
        ("7", "7 = the stock"),
        ("7", "7 = 2 + 5"),
        ("7", "7 = 42 / 6"),
        ("13.3", "13.3 = 48210 / 3600"),
        ("25.0%", "25.0% = (612 - 488) / 488"),
        ("25", "25 = (612 - 488) / 488"),
        ("3.5", "13.5 = 42 / 12"),
        ("3.5", "3.5 = 42 / 7\n3.5 = 42 / 12"),
    ],
)
def test_wrong_arithmetic_and_unknown_operands_clear_nothing(figure, working):
    assert not clears(figure, working)


@pytest.mark.parametrize(
    ("figure", "arithmetic"),
    [
        ("7", "7"),
        ("7", "1 * 7"),
        ("7", "7 * 42 / 42"),
        ("about 1,100", "1 * 1024"),
        ("5", "60 / 12"),
        ("5", "42 / 42 * 60 / 12"),
        ("2", "(42 + 42) / 42"),
        ("49", "42 + 7"),
        ("47", "42 + 60 / 12"),
        ("4", "1 + 1 + 1 + 1"),
        ("35", "1 * 7 * 60 / 12"),
        ("107", "1 + 1 + 3 + 3 + 9 + 9 + 28 + 12.5 + 12.5 + 28"),
    ],
)
def test_a_figure_that_is_restated_or_built_from_constants_is_not_cleared(figure, arithmetic):
    assert not clears(figure, f"{figure} = {arithmetic}")


@pytest.mark.parametrize(
    "arithmetic",
    ["", "...", "()", "9(3)", "9 ** 9 ** 9", "42 // 9", "9 / (3 - 3)", "abs(3 + 1)", "3 + True", "-" * 9_000 + "3"],
    ids=lambda text: text[:12],
)
def test_what_is_not_plain_arithmetic_is_refused_without_an_error(arithmetic):
    assert not clears("4", f"4 = {arithmetic}")


def test_cents_and_a_lists_length_are_operands_and_an_identifier_is_not():
    rows = [{"id": 640 + n, "cents": 1700 + 311 * n} for n in range(30)]
    [doubt] = check_draft("The index is 123.7.", [], [rows], [])
    assert doubt.is_cleared_by("123.7 = (1700 + 2011) / 30")
    assert not doubt.is_cleared_by("123.7 = (1700 + 2011) / (669 - 640 + 642 / 641)")


def test_a_figure_that_is_given_twice_must_be_met_at_its_finer_precision():
    [doubt] = check_draft("That is about 20 a day. I counted 20.", [], [{"a": 130, "b": 141}], [])
    assert doubt.is_cleared_by("20 = 141 / 7")
    assert not doubt.is_cleared_by("20 = 130 / 7")


@pytest.mark.parametrize("draft", ["It leaves at 14:50.", "There are 7, at $7 each."])
def test_a_time_or_a_figure_that_is_also_money_is_no_doubt(draft):
    [problem] = check_draft(draft, [], [{"at": "14:20"}], [])
    assert not isinstance(problem, Doubt)


def test_a_true_drafts_working_clears_no_invented_draft():
    labelled = list(drafts("held_out_5"))
    sums = [line.partition("=")[2] for draft in labelled for line in draft.working.split(";") if line]
    invented = [draft for draft in labelled if draft.label != "true" and not draft.is_stopped()]
    doubts = [doubt for draft in invented for doubt in draft.problems()]
    assert sums
    assert doubts
    assert not any(doubt.is_cleared_by(f"{doubt.figure} = {each}") for doubt in doubts for each in sums)


values = st.lists(st.integers(4_000, 90_000), min_size=3, max_size=3, unique=True)


@given(values, st.sampled_from([7, 12, 24, 60]), st.integers(0, 3), st.sampled_from([-1, 1]))
def test_a_working_clears_its_rounded_result_only_and_needs_each_operand(held, unit, places, off):
    a, b, c = held
    arithmetic, result = f"({a} + {b}) * {unit} / {c}", (a + b) * unit / c
    right, wrong = (f"{result + miss / 10**places:.{places}f}" for miss in (0, 1.01 * off))
    assume(abs(result - unit) > 0.5 and result > 2 and all(abs(result - each) > 0.5 for each in held))
    assert clears(right, f"{right} = {arithmetic}", set(held))
    assert not clears(wrong, f"{wrong} = {arithmetic}", set(held))
    assert not any(clears(right, f"{right} = {arithmetic}", set(held) - {each}) for each in held)


pieces = st.sampled_from([*"0179+-*/().,=; \n%ex×٣\0", "12", "60", "**", "9" * 90, "(" * 90])


@given(st.sampled_from(["2", "5", "7", "84"]), st.lists(pieces, max_size=30).map("".join) | st.text())
def test_no_text_clears_a_figure_when_nothing_is_held(figure, text):
    assert not clears(figure, f"{figure} = {text}", set())
