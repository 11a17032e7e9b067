"""Mocks, injected faults, and recording real calls to replay them."""

from pathlib import Path

import pytest

from langchain_reach import ConfigError, Reach, ToolFailure
from langchain_reach.testing import ManualClock
from tests.support.mcp import PLAIN_SERVER
from tests.support.service import Response

KEY, CARD = "canary-7Q-key", "4242424242424242"
ORDER = {"id": "7"}


def shop(service, target=(), **options):
    tools = {
        "get_order": {"request": "GET /orders/{id}", "args": {"id": "string"}},
        "charge": {"request": "POST /charges", "args": {"card": "string"}, "sensitive": ["card"]},
    }
    keys = {"endpoint": service.url, "auth": {"type": "bearer", "token": KEY}, "health": {"path": "/health"}}
    config = {"targets": {"shop": {"protocol": "rest", "tools": tools, **keys, **dict(target)}}}
    return Reach.from_config(config, clock=ManualClock(), **options)


def test_one_tool_is_mocked_while_the_others_are_real(way, service):
    service.on("POST /charges", {"paid": True})
    with shop(service, policies={"get_order": {"mock": {"id": "{{args.id}}", "status": "paid"}}}) as reach:
        assert way.call(reach, "get_order", ORDER).text == '{"id":"7","status":"paid"}'
        assert way.call(reach, "get_order", {}).kind == "invalid_arguments"
        assert way.call(reach, "charge", {"card": CARD}).kind == "ok"
    assert [request.path for request in service.requests if request.path != "/health"] == ["/charges"]


@pytest.mark.parametrize("how", [{"mode": "mock", "store": "redis://127.0.0.1:1"}, {"target": {"mock": True}}])
def test_when_all_is_mocked_nothing_leaves_and_a_call_with_no_answer_is_an_error(service, how):
    with shop(service, policies={"charge": {"mock": lambda args: {"last": args["card"][-4:]}}}, **how) as reach:
        reach.warm()
        assert reach.health()["shop"]["status"] == "up"
        assert reach.call("charge", {"card": CARD}).value == {"last": "4242"}
        assert "has no mock result" in reach.call("get_order", ORDER).error.message
    assert service.requests == []


def test_mode_mock_cannot_be_overruled_by_a_tool(service):
    with shop(service, mode="mock", policies={"*": {"mock": False}}) as reach:
        reach.add(lambda: 1 / 0, name="local")
        assert all("mocked" in reach.call(*call).text for call in (("get_order", ORDER), ("local", {})))


def test_a_mocked_write_follows_the_rules_without_touching_the_ledger(service):
    def lost(args):
        raise ToolFailure("timeout", "lost", sent=True)

    with shop(service, policies={"charge": {"mock": lost}}) as reach:
        assert reach.call("charge", {"card": CARD}, key="k").error.kind == "outcome_unknown"
    service.on("POST /charges", {})
    with shop(service) as reach:
        assert reach.unsettled() == []
        assert reach.call("charge", {"card": CARD}, key="k").attempts == 1


def test_the_same_seed_fails_the_same_calls(service):
    def outcomes(seed):
        policy = {"mock": "fine", "retries": 0, "breaker": False, "faults": {"rate": 0.3, "seed": seed}}
        with shop(service, defaults=policy) as reach:
            return [reach.call("get_order", ORDER).ok for _ in range(200)]

    assert outcomes(1) == outcomes(1) != outcomes(2)
    assert 40 < outcomes(1).count(False) < 80


def test_injected_faults_meet_the_real_protection(service):
    service.on("GET /orders/7", ORDER).on("POST /charges", {})
    policies = {"get_order": {"faults": {"first": 2}}, "charge": {"faults": {"first": 1, "kinds": "dropped"}}}
    with shop(service, policies=policies) as reach:
        assert reach.call("get_order", ORDER).attempts == 3
        assert reach.call("charge", {"card": CARD}).error.kind == "outcome_unknown"
    assert [len(service.seen(route)) for route in ("GET /orders/7", "POST /charges")] == [1, 1]


def test_a_recording_holds_no_secret_and_replays_with_no_system(service):
    service.on("GET /orders/7", Response(503, f"down for {KEY}"), {"status": "paid", "by": KEY}, {"status": "sent"})
    service.on("POST /charges", {"card": CARD, "note": f"charged {CARD}", "cents": 19.99})
    calls = [("get_order", ORDER), ("get_order", ORDER), ("charge", {"card": CARD})]
    with shop(service, mode="record", recording="calls.jsonl") as reach:
        real = [reach.call(*call) for call in calls]
    assert not [secret for secret in (KEY, CARD) if secret in Path("calls.jsonl").read_text()]

    service.requests.clear()
    with shop(service, mode="replay", recording="calls.jsonl") as reach:
        replayed = [reach.call(*call) for call in calls]
        assert "holds no call of get_order" in reach.call("get_order", {"id": "8"}).error.message
    assert [(each.value, each.attempts) for each in replayed[:2]] == [(each.value, each.attempts) for each in real[:2]]
    assert replayed[2].value == {"card": "[hidden]", "note": "charged [hidden]", "cents": 19.99}
    assert service.requests == []

    with shop(service, recording="calls.jsonl", policies={"charge": {"replay": True}}) as reach:
        assert all(reach.call(*call).ok for call in calls)
    assert service.seen("POST /charges") == []


@pytest.mark.parametrize(
    ("mode", "content", "message"),
    [
        ("replay", None, "cannot be read"),
        ("record", "my notes", "not a recording"),
        ("replay", '{"recording":"langchain-reach","format":2}', "newer version"),
        ("replay", '{"recording":"langchain-reach","format":1}\n{"tool":"x"}', "entry 2"),
    ],
)
def test_a_file_that_is_no_recording_is_named_and_left_alone(service, mode, content, message):
    if content:
        Path("calls.jsonl").write_text(content)
    with pytest.raises(ConfigError, match=message):
        shop(service, mode=mode, recording="calls.jsonl")
    assert content is None or Path("calls.jsonl").read_text() == content


def test_a_mocked_tool_that_was_never_listed_keeps_its_key(service):
    with Reach(mode="mock") as reach:
        refund = {"key": ["order_id"], "mock": "refunded"}
        reach.add_target("billing", protocol="rest", openapi=f"{service.url}/api.json", tools={"refund": refund})
        first, again, other = (reach.call("refund", {"order_id": order}) for order in "778")
    assert [(each.value, each.repeated) for each in (first, again, other)] == [
        ("refunded", False),
        ("refunded", True),
        ("refunded", False),
    ]
    assert service.seen("GET /api.json") == []


def test_a_mock_never_stands_in_for_a_real_write(service):
    service.on("POST /charges", Response(429))
    with shop(service, policies={"charge": {"fallback": "spare", "retries": 0}}) as reach:
        reach.add(lambda card: None, name="spare", effect="write", mock={"paid": True})
        assert reach.call("charge", {"card": CARD}, key="k").error.kind == "rate_limited"
        service.on("POST /charges", {"paid": "really"})
        assert reach.call("charge", {"card": CARD}, key="k").value == {"paid": "really"}


def test_a_mocked_write_never_falls_back_to_a_real_one(service):
    with shop(service) as reach:
        reach.add(lambda card: None, name="spare", effect="write", mock={}, faults=1, fallback="charge")
        assert reach.call("spare", {"card": CARD}).error.kind == "unavailable"
    assert service.seen("POST /charges") == []


def test_a_mock_never_verifies_a_real_write(service):
    service.on("POST /charges", Response(500))
    verify = {"tool": "get_order", "args": ORDER, "test": "result.paid"}
    with shop(service, policies={"charge": {"verify": verify}, "get_order": {"mock": {"paid": True}}}) as reach:
        assert reach.call("charge", {"card": CARD}).error.kind == "outcome_unknown"
        assert [write.tool for write in reach.unsettled()] == ["charge"]


@pytest.mark.parametrize("mocked", ["charge", "cancel"])
def test_a_write_and_its_undo_are_both_real_or_both_not(service, mocked):
    service.on("POST /charges", {"paid": True})
    cancelled, policies = [], {"charge": {"undo": "cancel"}, "cancel": {"effect": "write"}}
    policies[mocked]["mock"] = {}
    steps = [{"id": "a", "tool": "charge", "args": {"card": CARD}}, {"id": "b", "tool": "get_order", "args": ORDER}]
    with shop(service, policies=policies) as reach:
        reach.add(lambda card: cancelled.append(card), name="cancel")
        assert not reach.run({"atomic": True, "steps": steps}).undone
    assert cancelled == []


def test_a_recording_masks_nested_arguments_and_tokens_in_answers():
    def login(user: dict) -> dict:
        return {"greeting": f"pin {user['pin']}, with {user['password']}", "access_token": "canary-token"}

    args = {"user": {"pin": "canary-pin", "password": "canary-password"}}
    for mode in ("record", "replay"):
        with Reach([login], defaults={"sensitive": "pin"}, mode=mode, recording="calls.jsonl") as reach:
            assert reach.call("login", args).ok
    assert "canary" not in Path("calls.jsonl").read_text()


def test_an_mcp_target_is_replayed_with_no_server():
    def config(command):
        return {"recording": "calls.jsonl", "targets": {"m": {"protocol": "mcp", "command": command, "prefix": "m_"}}}

    def session(reach):
        results = [reach.call("m_echo", {"text": "hi"}), reach.call("m_add"), reach.call("m_missing")]
        return reach.describe(), [result.text for result in results]

    with Reach.from_config(config(PLAIN_SERVER), mode="record") as reach:
        recorded = session(reach)
    with Reach.from_config(config(["no-such-program"]), mode="replay") as reach:
        assert session(reach) == recorded
    assert recorded[1][:2] == ["hi", "done"]


def test_a_mocked_files_target_keeps_its_tools():
    with Reach.from_config({"targets": {"docs": {"protocol": "files", "endpoint": "."}}}, mode="mock") as reach:
        assert "docs_read" in reach.describe()
