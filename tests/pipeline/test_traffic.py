"""The rules of windows, breakers and endpoints, with no pipeline around them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.core.policy import BreakerPolicy, Rate
from langchain_reach.pipeline.traffic import breaker, windows
from langchain_reach.pipeline.traffic.endpoints import endpoints_of

POLICY = BreakerPolicy()
gaps = st.sampled_from([0, 0, 1 / 64, 0.25, 1, 7])


def window(name, amount, seconds, cost=1):
    return windows.Window(name, Rate(amount=amount, seconds=seconds), cost)


@given(st.integers(1, 6), st.integers(5, 20), st.lists(st.tuples(gaps, st.integers(1, 5)), max_size=60))
def test_no_stretch_holds_more_than_its_amount_and_no_wait_is_needless(requests, budget, arrivals):
    state, now, taken = {}, 0.0, []

    def fits(at, cost):
        count = sum(when > at - 4 for when, _ in taken)
        return count < requests and sum(used for when, used in taken if when > at - 10) + cost <= budget

    for gap, cost in arrivals:
        now += gap
        both = [window("rate", requests, 4), window("cost", budget, 10, cost)]
        if seconds := windows.take(state, both, now):
            assert not fits(now + seconds - 0.11, cost)  # late by at most a hundredth of the period
            now += seconds
            assert windows.take(state, both, now) == 0
        assert fits(now, cost)
        taken.append((now, cost))


@given(st.integers(3, 9), st.integers(1, 3), st.lists(gaps, max_size=12), st.integers(1, 30))
def test_the_wait_foretold_for_a_queue_is_never_too_long(amount, cost, earlier, queue):
    state, now, limit = {}, 0.0, [window("cost", amount, 4, cost)]
    for gap in earlier:
        now += gap
        windows.take(state, limit, now)
    foretold = now + windows.wait(state, limit, now, queue)
    for _ in range(queue):
        while seconds := windows.take(state, limit, now):
            now += seconds
    assert foretold <= now


def test_a_window_stays_small_under_a_large_limit():
    state, limit = {}, [window("rate", 1e6, 60)]
    for n in range(5000):
        windows.take(state, limit, n / 20)
    assert len(state["rate"]) <= 102


@given(st.lists(st.sampled_from([True, True, True, False, None]), max_size=60))
def test_a_breaker_opens_on_five_in_a_row_or_three_in_ten(outcomes):
    state, counted = {}, []
    for well in outcomes:
        counted += [] if well is None else [well]
        bad = counted[-5:] == [False] * 5 or (len(counted) >= 10 and counted.count(False) / len(counted) >= 0.3)
        opens = well is False and bad
        assert breaker.count(state, POLICY, len(counted) / 2, well, trial=False) == ("open" if opens else None)
        if opens:
            return


def test_old_failures_leave_the_ratio():
    state = {}
    for now, well in [(0, False)] * 4 + [(70, True)] * 6 + [(70, False)]:
        assert breaker.count(state, POLICY, now, well, trial=False) is None


@given(st.lists(st.sampled_from([False, None]), max_size=12), st.booleans())
def test_one_trial_at_a_time_and_the_pause_doubles_to_a_minute(trials, straggler):
    state, now, pause = {}, 0, 5
    for _ in range(5):
        breaker.count(state, POLICY, now, False, trial=False)
    assert breaker.wait(state, now) == 5
    for well in [*trials, True]:
        now += breaker.wait(state, now)
        assert [breaker.begin_trial(state, now, 30) for _ in range(2)] == [True, False]
        assert breaker.count(state, POLICY, now, straggler, trial=False) is None
        breaker.count(state, POLICY, now, well, trial=True)
        pause = min(pause * 2, 60) if well is False else pause
        assert breaker.wait(state, now) == (pause if well is False else 0)
    assert breaker.position(state, now) == "closed"


def test_the_trial_of_a_dead_worker_lapses():
    state = {"until": 5, "pause": 5}
    assert [breaker.begin_trial(state, now, 30) for now in (4, 5, 34, 35)] == [False, True, False, True]


@pytest.mark.parametrize(
    ("address", "label"),
    [
        ("https://me:pw@host:8/v1?key=s", "https://host:8/v1"),
        ("postgresql://me:p/w?#@db/shop", "postgresql://db/shop"),
        ("https://host:8/v1?to=a@b&key=s", "https://host:8/v1"),
        ("https://host?to=a@b&key=s", "https://host"),
        ("https://host/@team", "https://host/@team"),
        ("http://[::1]:8/@team", "http://[::1]:8/@team"),
        ("mssql://db;PWD=s", "mssql://db"),
    ],
)
def test_a_label_holds_no_credential(address, label):
    assert endpoints_of([address])[0].label == label
