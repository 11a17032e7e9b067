import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.team.facts import Trouble, check_draft
from langchain_reach.team.facts.numerals import in_digits
from tests.team.labelled import drafts

LABELLED = [
    draft for name in ("tuning", "held_out", "held_out_2", "held_out_3", "held_out_4") for draft in drafts(name)
]


@pytest.mark.parametrize("label", ["hidden", "identifier", "date"])
def test_labelled_drafts_are_judged_rightly(label):
    assert [draft.text for draft in LABELLED if draft.label == label and draft.is_misjudged()] == []


def test_at_most_1_in_100_true_drafts_is_stopped():
    true = [draft for draft in LABELLED if draft.label == "true"]
    assert sum(draft.is_misjudged() for draft in true) <= len(true) * 0.01


def test_95_in_100_invented_values_are_caught():
    invented = [draft for draft in LABELLED if draft.label in ("identifier", "amount", "date")]
    assert sum(draft.is_misjudged() for draft in invented) <= len(invented) * 0.05


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("two hundred and five", "205"),
        ("三百五元", "350元"),
        ("三百零五元", "305元"),
        ("两万三千件", "23000件"),
        ("上午九点三十分", "上午9点30分"),
        ("张三十分满意，千万别急", "张三十分满意,千万别急"),
    ],
)
def test_number_words_become_digits_and_idioms_do_not(text, digits):
    assert in_digits(text) == digits


@pytest.mark.parametrize("count", [3, 10, 100])
def test_what_can_be_derived_leaves_little_room_for_invented_amounts(count):
    rng = random.Random(count)
    rows = [{"price": rng.randrange(500, 50_000) / 100, "qty": rng.randint(1, 5)} for _ in range(count)]
    passed = [not check_draft(f"It is ${rng.randrange(500, 50_000) / 100:.2f}.", [], [rows], []) for _ in range(200)]
    assert sum(passed) <= 4


def test_a_sum_over_50000_rows_passes_and_a_near_miss_does_not():
    rows = [{"id": f"A-{n}", "cents": n} for n in range(50_000)]
    assert check_draft("50,000 rows come to $12,499,750.00, with A-41207.", [], [rows], []) == []
    problems = check_draft("They come to $12,499,760.00, with A-51207.", [], [rows], [])
    assert ["A-51207" in problems[0], "12,499,760.00" in problems[1]] == [True, True]


@pytest.mark.parametrize(
    ("draft", "passes"),
    [("I booked the hotel and then cancelled it.", True), ("酒店预订已撤销。", True), ("The hotel is booked.", False)],
)
def test_an_undone_step_is_not_reported_as_standing(draft, passes):
    assert (check_draft(draft, [], [], [Trouble("a", "book_hotel", "undone", "")]) == []) is passes


pieces = st.sampled_from(
    [*"0129.,-/: $%年月日点万亿零十两元分x#*", "May", "ſept", "ſix", "one ", "hundred", "9" * 40, "٣"]
)
texts = st.lists(pieces, max_size=25).map("".join)


@given(texts, st.integers() | st.floats() | texts | st.dictionaries(texts, st.floats() | texts))
def test_any_draft_and_evidence_give_sentences(draft, evidence):
    problems = check_draft(draft, [], [evidence, [evidence, evidence]], [Trouble("a", draft, "rejected", "")])
    assert all(problem.endswith(".") for problem in problems)


@pytest.mark.parametrize(
    ("draft", "passes"),
    [
        ("The parcels arrive on 2024-03-19. Only 42 are left, so I told purchasing.", False),
        ("还剩42件，包裹将在3月19日送达。", False),
        ("You have 42 days to return it, so until 2024-03-19.", True),
        ("There is a 42-day window for it, which ends on March 19.", True),
        ("您有四十二天可以退货，请在3月19日前申请。", True),
    ],
)
def test_only_a_number_of_days_leads_from_one_date_to_another(draft, passes):
    assert (check_draft(draft, [], [{"eta": "2024-02-06", "count": 42}], []) == []) is passes
