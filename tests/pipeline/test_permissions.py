"""Who may use what, and with whose credentials."""

import asyncio

import httpx
import pytest

from langchain_reach import Caller, Reach
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.service import Response
from tests.support.ways import answers, build
from tests.support.writes import GO, PAID, PAY, bank, kind, on_thread

ANN = {"to": "ann"}
SPARE = {"request": "POST /spare", "args": {"to": "string"}}


def test_scopes_of_the_target_and_the_tool_are_all_needed(way, service):
    service.on(PAY, PAID)
    callers = [None, Caller("u", "pay"), Caller("u", "bank"), Caller("u", "bank pay")]
    with bank(service.url, scopes="pay", target={"scopes": "bank"}) as reach:
        assert [way.call(reach, "pay", ANN, caller=each).kind for each in callers] == ["denied"] * 3 + ["ok"]
    assert len(service.requests) == 1


def test_json_in_the_config_is_no_caller(graph_way, service):
    with bank(service.url, scopes="pay") as reach:
        assert graph_way.call(reach, "pay", ANN, caller={"id": "u", "scopes": ["pay"]}).kind == "denied"


def test_a_bound_argument_comes_from_the_caller_and_never_from_the_model(way, service):
    service.on(PAY, PAID)
    ann = Caller("u", tenant="acme")
    with bank(service.url, bind={"tenant": "{{caller.tenant}}"}) as reach:
        assert "tenant" not in reach.get_tools()[0].args
        assert way.call(reach, "pay", ANN, caller=Caller("u")).kind == "denied"
        assert way.call(reach, "pay", ANN | {"tenant": "other"}, caller=ann).kind == "invalid_arguments"
        assert way.call(reach, "pay", ANN, caller=ann).kind == "ok"
    assert [request.json for request in service.requests] == [ANN | {"tenant": "acme"}]


def test_a_caller_is_never_shown_a_tool_that_it_may_not_use(service):
    caller, model = Caller("u"), ScriptedModel([tool_call("payy", ANN), "done"])
    with bank(service.url, scopes="pay", others={"spare": SPARE}) as reach:
        (answer,) = answers(build("middleware", reach, model).invoke(GO, on_thread(caller)))
        assert model.requests[0].tool_names == ["spare"] and "pay" not in answer.text.replace("payy", "")
        assert "pay" not in [
            each.name for each in (*reach.get_tools(caller=caller), *reach.search("pay", caller=caller))
        ]


def test_what_only_leaves_out_cannot_be_called_but_can_be_a_fallback(graph_way, service):
    service.on(PAY, Response(429)).on("POST /spare", PAID)
    with bank(service.url, others={"spare": SPARE}, fallback="spare") as reach:
        graph = graph_way.graph(reach, [tool_call("spare", ANN), tool_call("pay", ANN), "done"], only="pay")
        assert [answer.kind for answer in answers(graph_way.run(graph, GO))] == ["unknown_tool", "ok"]
    assert len(service.seen("POST /spare")) == 1


@pytest.mark.parametrize("guard", [{"scopes": "spare"}, {"approval": True}, {"bind": {"u": "{{caller.id}}"}}])
def test_a_fallback_gets_round_no_guard(service, guard):
    service.on(PAY, Response(429)).on("POST /spare", PAID)
    with bank(service.url, others={"spare": SPARE | guard}, fallback="spare") as reach:
        assert kind(reach.call("pay", ANN, approved=True)) == "rate_limited"
    assert service.seen("POST /spare") == []


def test_where_no_one_can_be_asked_nothing_is_sent(way, service):
    with bank(service.url, approval=True) as reach:
        assert way.call(reach, "pay", ANN).kind == "needs_approval"
    assert service.requests == []


async def _at_most_100(args):
    return False


@pytest.mark.parametrize(
    ("test", "asks"),
    [
        ("cents > `100`", [False, True, True]),
        (lambda args: args["cents"] > 100, [False, True, True]),
        (_at_most_100, [True] * 3),
    ],
)
def test_approval_can_depend_on_the_arguments_and_asks_when_it_cannot_tell(test, asks):
    with Reach() as reach:
        reach.add(lambda cents=None: "paid", name="pay", approval=test)
        calls = [{"cents": 100}, {"cents": 101}, {}]
        assert [kind(reach.call("pay", args)) == "needs_approval" for args in calls] == asks
        assert reach.call("pay", {"cents": 101}, approved=True).ok


async def test_oauth2_fetches_one_token_for_many_writes_and_one_more_after_a_401(service):
    valid, paid = ["token-number-1"], []

    def pay(request):
        if request.headers["Authorization"] != f"Bearer {valid[0]}":
            return Response(401, f"{request.headers['Authorization']} has expired")
        paid.append(request.json["to"])
        return PAID

    service.on("POST /token", *({"access_token": f"token-number-{n}", "expires_in": 3600} for n in (1, 2, 3)))
    service.on(PAY, pay)
    auth = {"type": "oauth2", "token_endpoint": f"{service.url}/token", "client_id": "id", "client_secret": "s3cret-x"}
    async with bank(service.url, target={"auth": auth}) as reach:
        for batch in (1, 2):
            valid[0] = f"token-number-{batch}"
            results = await asyncio.gather(*(reach.acall("pay", {"to": f"{batch} {n}"}) for n in range(10)))
            assert all(result.ok for result in results) and len(service.seen("POST /token")) == batch
        valid[0] = "none"
        refused = await reach.acall("pay", ANN)
        assert kind(refused) == "auth_failed" and "token-number" not in refused.text
        assert await reach.aunsettled() == []
    assert len(paid) == len(set(paid)) == 20


def test_a_token_endpoint_that_fails_leaves_no_write_in_doubt(service):
    service.on("POST /token", Response(500))
    auth = {"type": "oauth2", "token_endpoint": f"{service.url}/token", "client_id": "id", "client_secret": "s3cret-x"}
    with bank(service.url, target={"auth": auth}) as reach:
        assert kind(reach.call("pay", ANN)) == "unavailable"
        assert reach.unsettled() == service.seen(PAY) == []


def test_an_auth_function_gives_each_caller_its_own_credentials(way, service):
    service.on(PAY, lambda request: {"echo": request.headers["Authorization"]})
    with bank(service.url, target={"auth": lambda caller: httpx.BasicAuth(caller.id, "open-sesame")}) as reach:
        told = [way.call(reach, "pay", ANN, caller=caller) for caller in (Caller("a"), Caller("b"), None)]
    sent = [request.headers["Authorization"].split()[1] for request in service.requests]
    assert [outcome.kind for outcome in told] == ["ok", "ok", "denied"]
    assert len(set(sent)) == 2 and not any(each in repr(told) for each in sent)
