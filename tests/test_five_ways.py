"""One set of behaviours, through every way in, against a real server."""

import json

import pytest
from langchain_core.callbacks import BaseCallbackHandler

from langchain_reach import Caller, Reach
from langchain_reach.testing import ManualClock
from tests.support.service import DROP, HANG, Response

KEY = "canary-7Q-key"
ORDER = {"id": "7", "status": "paid", "city": "Łódź"}
REFUND = {"order_id": "7", "cents": 500}
CLERK = Caller("u1", ["orders:refund"])


@pytest.fixture
def reach(service):
    tools = {
        "get_order": {"request": "GET /orders/{order_id}", "args": {"order_id": "string"}},
        "get_stock": {"request": "GET /stock", "timeout": 0.3, "retries": 0, "fallback": "get_replica"},
        "get_replica": {"request": "GET /replica", "output_schema": {"type": "object", "required": ["quantity"]}},
        "refund": {
            "request": "POST /refunds",
            "args": {"order_id": "string", "cents": {"type": "integer", "minimum": 1}},
            "bind": {"user_id": "{{caller.id}}"},
            "scopes": ["orders:refund"],
        },
    }
    auth = {"type": "api_key", "header": "X-Key", "value": KEY}
    shop = {"protocol": "rest", "endpoint": service.url, "auth": auth, "tools": tools}
    with Reach.from_config({"targets": {"shop": shop}}, clock=ManualClock()) as made:
        yield made


def test_a_read_sends_its_key_and_returns_the_answer(way, reach, service):
    service.on("GET /orders/7", ORDER)
    outcome = way.call(reach, "get_order", {"order_id": "7"})
    assert (outcome.kind, outcome.text) == ("ok", '{"id":"7","status":"paid","city":"Łódź"}')
    assert [request.headers["X-Key"] for request in service.requests] == [KEY]


def test_a_read_is_retried_through_transient_failures(way, reach, service):
    service.on("GET /orders/7", Response(503), DROP, ORDER)
    assert way.call(reach, "get_order", {"order_id": "7"}).kind == "ok"
    assert len(service.requests) == 3


@pytest.mark.parametrize(
    ("answer", "kind", "requests"),
    [
        (Response(404, "no such order"), "rejected", 1),
        (Response(401), "auth_failed", 1),
        (Response(500), "unavailable", 3),
        (Response(429), "rate_limited", 3),
        ({"ok": False, "message": "no such order"}, "rejected", 1),
        (Response(200, b"<html>", {"Content-Type": "application/json"}), "invalid_result", 1),
    ],
)
def test_failures_are_typed(way, reach, service, answer, kind, requests):
    service.on("GET /orders/7", answer)
    assert way.call(reach, "get_order", {"order_id": "7"}).kind == kind
    assert len(service.requests) == requests


def test_bad_arguments_are_named_and_nothing_is_sent(way, reach, service):
    outcome = way.call(reach, "refund", {"order_id": "7", "cents": -5}, caller=CLERK)
    assert outcome.kind == "invalid_arguments"
    assert "cents" in outcome.text
    assert service.requests == []


def test_a_missing_scope_is_denied(way, reach, service):
    assert way.call(reach, "refund", REFUND, caller=Caller("u2")).kind in ("denied", "unknown_tool")
    assert service.requests == []


def test_a_write_carries_its_bound_argument(way, reach, service):
    service.on("POST /refunds", {"refund": "r1"})
    assert way.call(reach, "refund", REFUND, caller=CLERK).kind == "ok"
    assert [request.json for request in service.requests] == [{**REFUND, "user_id": "u1"}]


@pytest.mark.parametrize("answer", [DROP, Response(502)], ids=["dropped", "502"])
def test_a_write_that_may_have_happened_is_sent_once(way, reach, service, answer):
    service.on("POST /refunds", answer, {"refund": "r2"})
    kinds = [way.call(reach, "refund", REFUND, caller=CLERK, thread="t").kind for _ in range(2)]
    assert kinds == ["outcome_unknown"] * 2
    assert len(service.requests) == 1
    assert [write.args for write in reach.unsettled()] == [REFUND]


def test_a_hung_read_goes_to_its_fallback_which_is_named(way, reach, service):
    service.on("GET /stock", HANG).on("GET /replica", {"quantity": 4})
    outcome = way.call(reach, "get_stock")
    assert json.loads(outcome.text)["result"] == {"quantity": 4}
    assert "get_replica" in outcome.text


def test_an_answer_that_breaks_its_schema_is_refused(way, reach, service):
    service.on("GET /replica", {"qty": 4})
    outcome = way.call(reach, "get_replica")
    assert outcome.kind == "invalid_result"
    assert "quantity" in outcome.text


def test_an_echoed_key_is_masked(way, reach, service):
    service.on("GET /orders/7", Response(400, f"bad request with key {KEY}"))
    outcome = way.call(reach, "get_order", {"order_id": "7"})
    assert "bad request with key" in outcome.text
    assert KEY not in outcome.text


def test_callbacks_fire_once_as_for_any_tool(way, reach, service):
    seen = []

    class Handler(BaseCallbackHandler):
        def on_tool_start(self, serialized, input_str, *, inputs, **kwargs):
            seen.append((serialized["name"], inputs))

        def on_tool_end(self, output, **kwargs):
            seen.append(json.loads(getattr(output, "content", output)))

    service.on("GET /orders/7", ORDER)
    way.call(reach, "get_order", {"order_id": "7"}, callbacks=[Handler()])
    assert seen == [("get_order", {"order_id": "7"}), ORDER]
