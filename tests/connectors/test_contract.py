"""What every connector promises, tried against its real peer."""

import asyncio
import json
import time

import pytest

from langchain_reach import Reach
from langchain_reach.schemas.encoding import to_data
from tests.support.peers import TEXT, all_peers


@pytest.fixture(scope="module", params=all_peers(), ids=lambda peer: peer.__name__)
def running(request):
    with request.param() as peer:
        yield peer


@pytest.fixture
def peer(running):
    running.start()
    return running


def connect(peer, **defaults):
    reach = Reach(defaults={"retries": 0, "breaker": False, "timeout": 20, **defaults}, store="memory://")
    peer.declare(reach)
    return reach


def only_where(feature):
    """Run a test for the peers whose protocol has this feature."""
    having = [peer for peer in all_peers() if getattr(peer, feature)]
    return pytest.mark.parametrize("running", having, indirect=True, scope="module", ids=lambda peer: peer.__name__)


def holds_text(result):
    return json.dumps(TEXT)[1:-1] in json.dumps(to_data(result.unwrap()), default=str)


def eventually_ok(reach, call):
    give_up = time.monotonic() + 30
    while not (result := reach.call(*call)).ok and time.monotonic() < give_up:
        time.sleep(0.1)
    return result


def test_text_stays_text_from_sync_code_and_from_one_loop_after_another(peer):
    with connect(peer) as reach:
        results = [reach.call(*peer.read), *(asyncio.run(reach.acall(*peer.read)) for _ in range(2))]
    assert all(map(holds_text, results))


async def test_calls_run_side_by_side(peer):
    async with connect(peer) as reach:
        results = await asyncio.gather(*(reach.acall(*peer.read) for _ in range(30)))
    assert all(map(holds_text, results))


def test_a_call_after_close_opens_what_it_needs(peer):
    with connect(peer) as reach:
        assert holds_text(reach.call(*peer.read))
        reach.close()
        assert holds_text(reach.call(*peer.read))


def test_a_well_peer_is_reported_up(peer):
    with connect(peer) as reach:
        assert reach.health()["peer"]["status"] == "up"


@only_where("write")
def test_a_write_has_one_effect(peer):
    with connect(peer) as reach:
        before = peer.effects()
        reach.call(*peer.write).unwrap()
        assert peer.effects() == before + 1


@only_where("refused")
def test_a_refusal_is_rejected_and_not_retried(peer):
    with connect(peer, retries=2) as reach:
        result = reach.call(*peer.refused)
    assert (result.error.kind, result.attempts) == ("rejected", 1)


@only_where("slow_read")
def test_a_timeout_leaves_the_connector_usable(peer):
    with connect(peer) as reach:
        assert holds_text(reach.call(*peer.read))

        async def cancelled():
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(reach.acall(*peer.slow_read), 0.2)

        asyncio.run(cancelled())
        assert holds_text(reach.call(*peer.read))
    with Reach(policies={peer.slow_read[0]: {"timeout": 0.5, "retries": 0}}, store="memory://") as reach:
        peer.declare(reach)
        assert reach.call(*peer.slow_read).error.kind in ("timeout", "pending")
        assert holds_text(reach.call(*peer.read))


@only_where("slow_write")
def test_a_write_whose_answer_is_late_is_unknown_and_sent_once(peer):
    with Reach(policies={peer.slow_write[0]: {"timeout": 1}}, store="memory://") as reach:
        peer.declare(reach)
        assert holds_text(reach.call(*peer.read))
        before = peer.effects()
        kinds = {reach.call(*peer.slow_write, thread="t").error.kind for _ in range(2)}
        assert kinds <= {"outcome_unknown", "pending"}
        assert peer.effects() == before + 1


@only_where("has_credentials")
def test_wrong_credentials_are_named_as_the_cause_and_never_shown(peer):
    with Reach(defaults={"timeout": 20}, store="memory://") as reach:
        peer.declare(reach, secret="canary-wrong-Qp27")
        result = reach.call(*peer.read)
        report = reach.health()["peer"]
    # A target that must log in to list its tools has none.
    assert result.error.kind == "auth_failed" or (result.error.kind == "unknown_tool" and report["error"])
    assert "canary" not in f"{result.text} {result.error!r} {report}"


@only_where("can_stop")
def test_a_peer_that_dies_is_unavailable_and_is_used_again_when_it_is_back(peer):
    with connect(peer, timeout=3) as reach:
        assert holds_text(eventually_ok(reach, peer.read))
        before = peer.effects() if peer.write else 0
        peer.stop()
        assert reach.call(*peer.read).error.kind in ("unavailable", "timeout")
        assert reach.health()["peer"]["status"] == "down"
        if peer.write:
            assert reach.call(*peer.write).error.kind in ("unavailable", "timeout")
        peer.start()
        assert holds_text(eventually_ok(reach, peer.read))
        if peer.write:
            assert peer.effects() == before
