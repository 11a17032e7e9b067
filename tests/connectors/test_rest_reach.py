from langchain_reach import Caller, Reach
from tests.support.service import DROP, Response


def _shop(service, tool, **keys):
    reach = Reach(store="memory://")
    reach.add_target("shop", protocol="rest", endpoint=service.url, tools={"t": tool}, **keys)
    return reach


def test_a_read_gets_its_bound_argument(service):
    service.on("GET /users/u1/orders/7", {"status": "paid"})
    tool = {"request": "GET /users/{user}/orders/{id}", "args": {"id": "string"}, "bind": {"user": "{{caller.id}}"}}
    with _shop(service, tool) as reach:
        assert reach.call("t", {"id": "7"}, caller=Caller("u1")).unwrap() == {"status": "paid"}


def test_a_dropped_write_is_sent_once(service):
    service.on("POST /refunds", DROP)
    with _shop(service, {"request": "POST /refunds", "args": {"cents": "integer"}}) as reach:
        assert reach.call("t", {"cents": 5}).error.kind == "outcome_unknown"
    assert len(service.requests) == 1


def test_a_write_is_resent_under_one_idempotency_key(service):
    service.on("POST /refunds", DROP, {"id": 1})
    with _shop(service, {"request": "POST /refunds", "idempotency_header": "Idempotency-Key"}) as reach:
        assert reach.call("t", {}).ok
    first, second = (request.headers["Idempotency-Key"] for request in service.requests)
    assert first
    assert first == second


def test_an_echoed_token_is_masked(service):
    service.on("GET /x", lambda request: Response(400, f"bad {request.headers['Authorization'][7:]}"))
    with _shop(service, {"request": "GET /x"}, auth={"type": "bearer", "token": "{{caller.values.t}}"}) as reach:
        result = reach.call("t", {}, caller=Caller("u", values={"t": "canary-7Q"}))
    assert "HTTP 400 Bad Request: bad [hidden]" in result.text
