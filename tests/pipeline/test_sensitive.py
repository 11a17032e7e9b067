"""A sensitive argument reaches no record, however its call goes wrong."""

import logging

import pytest

from langchain_reach import Reach

CARD = "4111222233334444"


@pytest.fixture
def reach():
    def pay(card: str, cents: int = 1, backup: dict[str, str] | None = None):
        raise ValueError(f"no luck with {card}")

    with Reach(pay, policies={"pay": {"sensitive": ["card"]}}, store="memory://") as reach:
        yield reach


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("pya", {"card": CARD}),
        ("pay", {"crad": CARD}),
        ("pay", {"Card": CARD, "cents": "many"}),
        ("pay", {"backup": {"Card": CARD}}),
        ("reach_call", {"name": "pay", "args": {"card": CARD}, "extra": 1}),
    ],
)
def test_a_misspelt_call_is_logged_without_it(reach, name, args):
    assert not reach.call(name, args).ok
    (record,) = reach.log()
    assert CARD not in repr(record)
    assert record["args"].keys() == args.keys()


def test_an_error_that_echoes_it_is_recorded_without_it(reach, caplog):
    reach.add(lambda card: int(f"x{card}"), name="charge", effect="write", sensitive=["card"])
    with caplog.at_level(logging.INFO):
        reach.call("charge", {"card": CARD})
    (write,) = reach.unsettled()
    assert "invalid literal" in write.reason
    assert "invalid literal" in caplog.text
    assert CARD not in repr([write, reach.log(), caplog.text])


def test_the_other_arguments_of_a_failed_call_are_kept(reach):
    reach.call("pay", {"card": CARD, "cents": 5})
    assert reach.log()[0]["args"] == {"card": "[hidden]", "cents": 5}
