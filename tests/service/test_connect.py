"""`Reach.connect`: two pipelines, one behind the other."""

from decimal import Decimal

import pytest
from langchain_core.tools import tool

from langchain_reach import Reach
from tests.support.service import DROP, Response
from tests.support.serving import ANN, Bank, Served, until


def connect(url, **options):
    return Reach.connect(url, token=ANN, **{"store": "memory://", **options})


class Wire:
    """Stands between client and service. Each of `faults` spoils one call that names a ledger."""

    def __init__(self, service, served):
        self.served, self.faults, self.url = served, [], service.url
        service.on("GET *", self._pass).on("POST *", self._spoil)

    def _pass(self, request):
        headers = {"Authorization": request.headers["Authorization"]}
        answer = self.served.http.request(request.method, request.target, content=request.body, headers=headers)
        names = ("Content-Type", "Reach-Ledger", "Reach-Changed")
        kept = {name: answer.headers[name] for name in names if name in answer.headers}
        return Response(answer.status_code, answer.content, kept)

    def _spoil(self, request):
        fault = self.faults.pop(0) if self.faults and request.json.get("ledger") else None
        if fault == "request lost":
            return DROP
        answer = self._pass(request)
        return {None: answer, "answer lost": DROP, "bad gateway": Response(502)}[fault]


@pytest.fixture
def wire(service, served):
    return Wire(service, served)


@pytest.fixture
def reach(served):
    with connect(served.url) as connected:
        yield connected


def test_the_tools_are_the_same_and_one_trace_spans_both_sides(reach, bank):
    def facts(specs):
        return [(spec.name, spec.description, spec.effect, spec.input_schema, spec.policy.sensitive) for spec in specs]

    assert facts(reach.specs()) == facts(bank.reach.specs())
    result = reach.call("pay", {"cents": 5, "card": "4242424242"}, thread="t")
    assert (result.value, result.warnings) == ({"payment": 1}, [])
    assert [(each["caller"], each["thread"]) for each in bank.reach.log(trace_id=result.trace_id)] == [("ann", "t")]
    assert "4242424242" not in str(reach.log())
    assert reach.call("pay", {"cents": 5, "card": "4242424242"}, thread="t").value == {"payment": 2}


@pytest.mark.parametrize("fault", ["request lost", "answer lost", "bad gateway"])
def test_a_write_that_is_spoilt_between_the_two_happens_once_and_succeeds(wire, bank, fault):
    wire.faults = [fault]
    with connect(wire.url) as reach:
        result = reach.call("pay", {"cents": 5})
    assert (result.value, result.attempts, bank.paid) == ({"payment": 1}, 2, [5])


def test_with_no_retry_left_a_lost_answer_is_doubt_that_the_repeat_settles(wire, bank):
    wire.faults = ["answer lost"]
    with connect(wire.url, defaults={"retries": 0}) as reach:
        assert reach.call("pay", {"cents": 5}).error.kind == "outcome_unknown"
        assert reach.call("pay", {"cents": 5}).value == {"payment": 1}
        assert (bank.paid, reach.unsettled()) == ([5], [])


def test_a_write_in_doubt_does_not_go_to_a_service_that_has_lost_its_ledger(wire, tmp_path):
    wire.faults, fresh = ["answer lost"], Bank()
    options = {"defaults": {"retries": 0}, "store": tmp_path / "client.db"}
    with connect(wire.url, **options) as reach, Served(fresh.reach) as restarted:
        reach.call("pay", {"cents": 5}, thread="a")
        wire.served = restarted
        assert reach.call("pay", {"cents": 5}, thread="a").error.kind == "outcome_unknown"
        with connect(wire.url, **options) as later:
            assert later.call("pay", {"cents": 5}, thread="a").error.kind == "outcome_unknown"
        assert reach.call("pay", {"cents": 6}, thread="b").ok
    assert fresh.paid == [6]


def test_a_tool_that_became_a_write_after_it_was_listed_is_refused_and_listed_again(service, bank):
    before = Reach(store="memory://")
    before.add(lambda cents: {}, name="pay", description="Quote a payment.", effect="read")
    with Served(before) as old, Served(bank.reach) as new:
        wire = Wire(service, old)
        with connect(wire.url) as reach:
            assert reach.specs()[0].effect == "read"
            wire.served = new
            error = reach.call("pay", {"cents": 5}).error
            assert (error.kind, error.sent, bank.paid) == ("rejected", False, [])
            until(lambda: reach.gateway.find("pay").writes)
            wire.faults = ["answer lost"]
            assert (reach.call("pay", {"cents": 5}).attempts, bank.paid) == (2, [5])


def test_a_pending_write_whose_handle_the_service_has_lost_is_doubt_and_no_failure(service, served):
    error = {"kind": "pending", "cause": "Still working.", "sent": True, "retry_after": None}
    service.on("GET *", lambda request: served.get(request.target, ANN).json())
    service.on("POST *", {"value": None, "error": error, "handle": "h_lost"})
    with connect(service.url) as reach:
        args = {"handle": reach.call("pay", {"cents": 5}).handle}
        until(lambda: reach.call("reach_read", args).error.kind != "pending")
        assert (reach.call("reach_read", args).error.kind, len(reach.unsettled())) == ("outcome_unknown", 1)


def test_the_services_doubt_stays_doubt_until_it_is_settled_there(reach, bank):
    results = [reach.call("pay", {"cents": 13}) for _ in range(2)]
    assert [result.error.kind for result in results] == ["outcome_unknown"] * 2
    assert results[0].text.count("Do not repeat it") == 1
    bank.reach.settle(bank.reach.unsettled()[0].id, happened=True)
    assert reach.call("pay", {"cents": 13}).ok
    assert (bank.paid, reach.unsettled()) == ([13], [])


@pytest.mark.parametrize(
    "args",
    [
        {"kind": "unavailable", "sent": True},
        {"kind": "timeout"},
        {"kind": "rejected"},
        {"kind": "invalid_arguments"},
        {"kind": "auth_failed"},
    ],
    ids=lambda args: args["kind"],
)
def test_a_failure_reads_the_same_and_costs_no_more_requests(reach, bank, args):
    near = bank.reach.call("fail", args)
    far = reach.call("fail", args)
    assert (far.text, far.error.kind, far.error.sent) == (near.text, near.error.kind, near.error.sent)
    assert bank.reads == 2 * near.attempts


def test_one_tools_pause_does_not_hold_up_the_others(reach):
    error = reach.call("fail", {"kind": "rate_limited", "wait": 500}).error
    assert (error.retry_after, error.message.count("Wait 500 s")) == (500, 1)
    assert reach.call("whoami").ok


def test_approval_here_is_no_approval_there(reach, bank):
    assert reach.call("close_account", approved=True).error.kind == "needs_approval"
    assert (bank.paid, reach.unsettled()) == ([], [])


def test_a_large_value_comes_whole_and_is_paged_here(reach):
    result = reach.call("rows", {"count": 5000})
    assert len(result.value) == 5000
    assert "4999" in reach.call("reach_read", {"handle": result.handle, "select": "[-1].row"}).text


def test_values_cross_unchanged_and_are_not_judged_again(bank):
    value = {"ok": False, "message": "not due", "n": 2**70, "d": Decimal("0.12345678901234567890123")}
    bank.reach.add(lambda: value, name="odd", description="Odd.", effect="read", success="n")
    with Served(bank.reach) as served, connect(served.url) as reach:
        assert reach.call("odd").value == value


def test_an_image_reaches_the_model_on_this_side(bank):
    blocks = [{"type": "text", "text": "A chart"}, {"type": "image", "base64": "AAAA", "mime_type": "image/png"}]
    bank.reach.add(tool("chart", description="Draw.")(lambda: blocks), effect="read")
    with Served(bank.reach) as served, connect(served.url) as reach:
        assert reach.call("chart").content == blocks


def test_a_pending_answer_arrives_under_a_handle_of_this_side(bank):
    bank.reach.add(lambda: {"n": 7}, name="slow", description="Slow.", effect="read", rate_limit="1/s", defer=True)
    with Served(bank.reach) as served, connect(served.url) as reach:
        pending = until(lambda: (result := reach.call("slow")).error and result)
        assert (pending.error.kind, pending.text.count("reach_read")) == ("pending", 1)
        assert '"n":7' in until(lambda: reach.call("reach_read", {"handle": pending.handle}).value)


def test_the_services_times_hold_unless_the_user_sets_one(served, reach):
    assert reach.specs()[0].policy.timeout > served.reach.specs()[0].policy.deadline
    with connect(served.url, defaults={"deadline": 4}) as hurried:
        assert hurried.specs()[0].policy.deadline == 4


@pytest.mark.parametrize("page", ["<html>", {"tools": [{"name": 1}]}])
def test_another_kind_of_server_is_reported_as_that(service, page):
    service.on("GET *", page)
    with connect(service.url) as reach:
        assert "`reach serve`" in reach.health(probe=False)["remote"]["error"]
