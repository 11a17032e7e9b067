"""The rules of writes, judged by what the other side saw."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from langchain_reach import Caller, Reach, ReachError, ToolFailure
from langchain_reach.pipeline import chain
from langchain_reach.testing import ManualClock
from tests.support.service import DROP, HANG, Response, Service
from tests.support.ways import answers, ask
from tests.support.writes import DAY, GO, PAID, PAY, bank, exit_code, forked, kind, until

ANN = {"to": "ann"}
BOB = {"to": "bob"}
HEADER = {"idempotency_header": "Idempotency-Key"}
LOOKUP = {"lookup": {"request": "GET /payments", "args": {"key": "string"}, "cache": 60}}
VERIFY = {"tool": "lookup", "args": {"key": "{{key}}"}, "test": "result.found"}


def keys(service):
    return [request.headers["Idempotency-Key"] for request in service.seen(PAY)]


# Claim


def test_a_claim_is_a_doubt_once_its_process_is_dead_and_not_before(service):
    service.on(PAY, HANG)
    with bank(service.url) as reach:
        worker = forked(reach.call, "pay", ANN)
        until(lambda: service.requests)
        assert reach.unsettled() == []
        worker.kill()
        worker.join()
        assert [(write.tool, write.args) for write in reach.unsettled()] == [("pay", ANN)]
        assert kind(reach.call("pay", ANN)) == "outcome_unknown"
    assert len(service.requests) == 1


@pytest.mark.parametrize(
    ("script", "kinds", "sent"),
    [
        ([PAID], ["ok"] * 3, 3),
        ([PAID, Response(409)], ["ok", "rejected", "rejected"], 2),
        ([DROP, PAID], ["outcome_unknown"] * 3, 1),
    ],
)
def test_identical_writes_in_a_turn_each_need_the_last_to_succeed(graph_way, service, script, kinds, sent):
    service.on(PAY, *script)
    with bank(service.url) as reach:
        state = graph_way.run(graph_way.graph(reach, [ask(*[("pay", ANN)] * 3), "done"]), GO)
    assert sorted(answer.kind for answer in answers(state)) == kinds
    assert len(service.requests) == sent


# Resend and doubt


@pytest.mark.parametrize("fault", [DROP, Response(500), Response(503), Response(408), {"code": 500, "msg": "oops"}])
def test_a_write_that_may_have_happened_is_not_sent_again(service, fault):
    service.on(PAY, fault, PAID)
    events = []
    with bank(service.url) as reach:
        reach.on("unknown_write", events.append)
        result = reach.call("pay", ANN)
        assert kind(result) == "outcome_unknown"
        assert [write.id for write in reach.unsettled()] == [events[0].data["write"].id] == [result.write_id]
    assert len(service.requests) == 1


def test_a_write_that_surely_did_not_happen_is_sent_again(service):
    service.on(PAY, Response(429), PAID)
    with bank(service.url) as reach:
        assert reach.call("pay", ANN).attempts == 2
        assert reach.unsettled() == []


def test_a_write_that_found_no_one_goes_to_the_next_endpoint_and_stays_there(service):
    with Service() as gone:
        pass
    service.on(PAY, DROP, PAID)
    with bank([gone.url, service.url], retries=0, **HEADER) as reach:
        assert kind(reach.call("pay", ANN)) == "outcome_unknown"
        with Service(gone.port) as back:
            assert reach.call("pay", ANN).ok
    assert (len(back.requests), len(service.requests)) == (0, 2)


def test_one_write_has_one_idempotency_key_and_the_next_another(service):
    service.on(PAY, DROP, DROP, DROP, PAID)
    with bank(service.url, **HEADER) as reach:
        assert [kind(reach.call("pay", ANN)) for _ in range(3)] == ["outcome_unknown", "ok", "ok"]
        assert reach.unsettled() == []
    *first, second = keys(service)
    assert len(first) == 4 and len(set(first)) == 1 and second not in first


def test_a_write_is_not_resent_once_the_server_may_have_forgotten_its_key(service):
    service.on(PAY, DROP, PAID)
    clock = ManualClock()
    with bank(service.url, clock=clock, retries=0, **HEADER) as reach:
        reach.call("pay", ANN, key="k")
        clock.advance(DAY + 1)
        assert kind(reach.call("pay", ANN, key="k")) == "outcome_unknown"
    assert len(service.requests) == 1


@pytest.mark.parametrize("refusal", [404, 409, 401, 429])
def test_a_later_refusal_does_not_clear_a_doubt(service, refusal):
    service.on(PAY, DROP, Response(refusal))
    with bank(service.url, effect="idempotent") as reach:
        assert [kind(reach.call("pay", ANN)) for _ in range(2)] == ["outcome_unknown"] * 2
        assert len(reach.unsettled()) == 1


@pytest.mark.parametrize(("effect", "expected"), [("write", "outcome_unknown"), (None, "tool_error")])
def test_an_unexpected_exception_is_a_doubt_if_the_tool_is_declared_to_write(effect, expected):
    with Reach() as reach:
        reach.add(lambda: 1 / 0, name="pay", effect=effect)
        assert kind(reach.call("pay")) == expected


async def test_a_cancelled_write_is_in_doubt(service):
    service.on(PAY, HANG)
    async with bank(service.url) as reach:
        task = asyncio.create_task(reach.acall("pay", ANN))
        await asyncio.to_thread(until, lambda: service.requests)
        task.cancel()
        await asyncio.wait([task])
        assert kind(await reach.acall("pay", ANN)) == "outcome_unknown"
    assert len(service.requests) == 1


@pytest.mark.parametrize("mishap", [asyncio.CancelledError, RuntimeError])
async def test_a_mishap_between_the_answer_and_its_record_is_a_doubt(service, monkeypatch, mishap):
    def stumble(tool, then):
        async def step(call):
            await then(call)
            raise mishap

        return step

    place = chain.STAGES.index(chain.check)
    monkeypatch.setattr(chain, "STAGES", (*chain.STAGES[:place], stumble, *chain.STAGES[place:]))
    service.on(PAY, PAID)
    async with bank(service.url) as reach:
        with pytest.raises(mishap):
            await reach.acall("pay", ANN)
        assert kind(await reach.acall("pay", ANN)) == "outcome_unknown"
    assert len(service.requests) == 1


async def test_a_cancellation_at_any_moment_never_leads_to_a_second_effect():
    paid = []

    async def pay(n: int):
        await asyncio.sleep(0)
        paid.append(n)

    async with Reach([pay], defaults={"effect": "write", "key": "n"}, store="memory://") as reach:
        for n in range(20):
            task = asyncio.create_task(reach.acall("pay", {"n": n}, thread=str(n)))
            for _ in range(n):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            result = await reach.acall("pay", {"n": n}, thread=str(n))
            assert (kind(result), paid.count(n)) in {("ok", 1), ("outcome_unknown", 0), ("outcome_unknown", 1)}


def test_verify_settles_a_doubt_with_a_fresh_read_under_the_key_that_was_sent(service):
    service.on(PAY, DROP).on("GET /payments", {"found": False}, {"found": True})
    with bank(service.url, others=LOOKUP, verify=VERIFY, retries=0, **HEADER) as reach:
        assert kind(reach.call("pay", ANN)) == "outcome_unknown"
        assert reach.call("pay", ANN).value == {"confirmed_by": "lookup", "result": {"found": True}}
        assert reach.unsettled() == []
    assert [request.query["key"] for request in service.seen("GET /payments")] == keys(service)


@pytest.mark.parametrize("guard", [{"scopes": "audit"}, {"approval": True}])
def test_verify_gets_round_no_scope_or_approval(service, guard):
    service.on(PAY, DROP).on("GET /payments", {"found": True})
    with bank(service.url, others={"lookup": LOOKUP["lookup"] | guard}, verify=VERIFY) as reach:
        assert kind(reach.call("pay", ANN, approved=True)) == "outcome_unknown"
    assert service.seen("GET /payments") == []


@pytest.mark.parametrize(("happened", "sent"), [(True, 1), (False, 2)])
def test_a_person_settles_a_doubt_once(service, happened, sent):
    service.on(PAY, DROP, PAID)
    with bank(service.url) as reach:
        write = reach.call("pay", ANN).write_id
        reach.settle(write, happened=happened)
        assert reach.call("pay", ANN).repeated is happened
        assert reach.unsettled() == []
        with pytest.raises(ReachError, match="already settled"):
            reach.settle(write, happened=not happened)
        with pytest.raises(ReachError, match="is not known"):
            reach.settle("other", happened=True)
    assert len(service.requests) == sent


# Fallbacks

SPARE = {"spare": {"request": "POST /spare", "args": {"to": "string"}}}


def test_a_write_that_a_fallback_made_is_not_made_again_by_the_tool(service):
    service.on(PAY, Response(429), PAID).on("POST /spare", PAID)
    with bank(service.url, others=SPARE, fallback="spare", retries=0) as reach:
        assert [reach.call("pay", ANN, key="k").source for _ in range(2)] == ["spare"] * 2
    assert len(service.requests) == 2


def test_a_doubt_at_the_fallback_keeps_the_write_from_both_until_it_is_verified(service):
    service.on(PAY, Response(429), PAID).on("POST /spare", DROP).on("GET /payments", {}, {}, {"found": True})
    with bank(service.url, others=SPARE | LOOKUP, fallback="spare", retries=0, verify=VERIFY, **HEADER) as reach:
        assert [kind(reach.call("pay", ANN)) for _ in range(2)] == ["outcome_unknown"] * 2
        assert len(reach.unsettled()) == 1
        assert reach.call("pay", ANN).ok
        assert reach.unsettled() == []
    assert (len(service.seen(PAY)), len(service.seen("POST /spare"))) == (1, 1)


# Repeat in doubt


def test_the_next_other_call_after_a_doubt_is_refused_once(way, service):
    service.on(PAY, DROP, PAID)
    with bank(service.url) as reach:
        outcomes = [way.call(reach, "pay", args, thread="t") for args in (ANN, ANN, BOB, BOB, ANN)]
    unknown = "outcome_unknown"
    assert [outcome.kind for outcome in outcomes] == [unknown, unknown, "rejected", "ok", unknown]
    assert '{"to":"ann"}' in outcomes[2].text
    assert [request.json for request in service.requests] == [ANN, BOB]


@pytest.mark.parametrize(
    ("policy", "thread", "hold"),
    [({"effect": "write"}, "t", DAY), ({"effect": "write"}, None, 600), ({}, "t", 600), ({"hold": 5}, "t", 5)],
)
def test_a_doubt_holds_repeats_back_for_a_time_and_stays_listed_for_good(policy, thread, hold):
    clock, tries = ManualClock(), []

    def pay():
        tries.append(1)
        if len(tries) == 1:
            raise ToolFailure("timeout", "No answer.", sent=True)

    with Reach([pay], defaults=policy, clock=clock) as reach:
        first = reach.call("pay", thread=thread)
        clock.advance(hold - 1)
        assert kind(reach.call("pay", thread=thread)) == "outcome_unknown"
        clock.advance(2)
        assert reach.call("pay", thread=thread).ok
        clock.advance(400 * DAY)
        assert reach.call("pay", thread=thread).ok
        assert [write.id for write in reach.unsettled()] == [first.write_id]


def test_a_doubt_is_not_another_callers_tenants_or_threads(service):
    service.on(PAY, DROP, PAID)
    ann = Caller("u", tenant="a")
    with bank(service.url) as reach:
        reach.call("pay", ANN, caller=ann, thread="t")
        for caller, thread in ((Caller("v", tenant="a"), "t"), (Caller("u", tenant="b"), "t"), (ann, "other")):
            assert reach.call("pay", ANN, caller=caller, thread=thread).ok


def test_a_repeat_that_cannot_get_its_turn_still_says_that_the_write_may_have_happened():
    release, entered = threading.Event(), []

    def pay(to: str):
        entered.append(to)
        release.wait(20)

    with Reach([pay], defaults={"effect": "write"}) as reach, ThreadPoolExecutor() as pool:
        pool.submit(reach.call, "pay", ANN)
        until(lambda: entered)
        reach.add(_unavailable, name="hurried", effect="write", fallback="pay", timeout=0.2, deadline=0.3, retries=0)
        assert kind(reach.call("hurried", ANN)) == "outcome_unknown"
        release.set()
    assert entered == ["ann"]


def _unavailable(to: str):
    raise ToolFailure("unavailable", "Closed.")


# Repeat after success


def test_the_same_write_after_a_success_is_a_new_write(way, service):
    service.on(PAY, PAID)
    with bank(service.url) as reach:
        assert [way.call(reach, "pay", ANN, thread="t").text for _ in range(2)] == ['{"paid":true}'] * 2
    assert len(service.requests) == 2


def test_a_late_answer_goes_to_the_first_repeat_only():
    release, paid = threading.Event(), []

    def pay():
        release.wait(20)
        paid.append(1)
        return len(paid)

    with Reach([pay], defaults={"timeout": 0.3}) as reach:
        assert kind(reach.call("pay")) == "outcome_unknown"
        release.set()
        until(lambda: not reach.unsettled())
        repeat = reach.call("pay")
        assert (repeat.value, repeat.repeated) == (1, True) and "already been done" in repeat.text
        assert reach.call("pay").value == 2


# Key


@pytest.mark.parametrize(("policy", "key"), [({"key": ["to"]}, None), ({}, "k")])
def test_a_key_makes_writes_one_across_threads_for_30_days(service, policy, key):
    service.on(PAY, {"receipt": 1}, {"receipt": 2})
    clock = ManualClock()
    with bank(service.url, clock=clock, **policy) as reach:
        receipts = []
        for thread, wait in (("a", 0), ("b", 30 * DAY - 5), ("c", 10)):
            clock.advance(wait)
            receipts.append(reach.call("pay", ANN, thread=thread, key=key).value["receipt"])
    assert receipts == [1, 1, 2]


@pytest.mark.parametrize(("args", "caller"), [({"to": "ann", "cents": 5}, "u"), (ANN, "v"), (ANN, None)])
def test_a_used_key_refuses_other_arguments_and_callers_without_showing_its_result(service, args, caller):
    service.on(PAY, {"receipt": "r-77"})
    with bank(service.url, key="to") as reach:
        reach.call("pay", ANN, caller=Caller("u"))
        result = reach.call("pay", args, caller=caller and Caller(caller))
    assert kind(result) == "rejected" and "r-77" not in result.text
    assert len(service.requests) == 1


def test_keys_are_kept_apart_by_environment_tenant_and_tool(service):
    service.on("POST /*", PAID)
    for env, tenant, tool in (("dev", "a", "pay"), ("prod", "a", "pay"), ("dev", "b", "pay"), ("dev", "a", "spare")):
        with bank(service.url, env=env, others=SPARE) as reach:
            results = [reach.call(tool, ANN, caller=Caller("u", tenant=tenant), key="k") for _ in range(2)]
            assert [result.repeated for result in results] == [False, True]
    assert len(service.requests) == 4


async def test_a_refused_or_undone_write_frees_its_key_and_its_idempotency_key(service):
    service.on(PAY, Response(422), PAID)
    async with bank(service.url, **HEADER) as reach:
        assert kind(await reach.acall("pay", BOB, key="k")) == "rejected"
        await reach.gateway.undone((await reach.acall("pay", ANN, key="k")).write_id)
        assert not (await reach.acall("pay", ANN, key="k")).repeated
    assert len(set(keys(service))) == 3


def test_a_doubt_keeps_its_key_for_good(service):
    service.on(PAY, DROP, PAID)
    clock = ManualClock()
    with bank(service.url, clock=clock) as reach:
        reach.call("pay", ANN, key="k")
        clock.advance(400 * DAY)
        assert kind(reach.call("pay", ANN, thread="other", key="k")) == "outcome_unknown"
    assert len(service.requests) == 1


def test_processes_that_race_for_the_same_keys_make_each_write_once(service):
    service.on(PAY, lambda request: request.json)

    def work(thread):
        with bank(service.url, key="to") as reach:
            for to in "abcdefghij":
                assert reach.call("pay", {"to": to}, thread=thread).value == {"to": to}

    assert [exit_code(each) for each in [forked(work, thread) for thread in "1234"]] == [0] * 4
    assert sorted(request.json["to"] for request in service.requests) == list("abcdefghij")
