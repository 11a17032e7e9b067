import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach import ConfigError, Reach
from langchain_reach.config.settings import Serve
from langchain_reach.service.activity import MOST_RECORDS, summary
from langchain_reach.service.app import create_app
from langchain_reach.service.sites import Sites
from tests.support.serving import ANN, BOB, OPS, TOKENS, Bank, Served, bearer, until


def names(response):
    return {tool["name"] for tool in response.json()["tools"]}


def test_a_token_decides_who_calls_and_what_is_listed_found_and_run(served, bank):
    assert names(served.get("/v1/tools", ANN)) - names(served.get("/v1/tools", BOB)) == {"pay"}
    assert "pay" in names(served.get("/v1/search", ANN, query="pay")) - names(
        served.get("/v1/search", BOB, query="pay")
    )
    assert served.call("pay", {"cents": 1}, BOB)["error"]["kind"] == "denied"
    assert served.call("pay", {"cents": 2})["value"] == {"payment": 1}
    assert bank.paid == [2]


def test_a_client_cannot_name_its_rights_inject_or_approve(served, bank):
    for extra in ({"scopes": ["pay"]}, {"caller": "ann"}, {"approved": True}):
        assert served.call("pay", {"cents": 1}, BOB, **extra)["error"]["kind"] == "rejected"
    answer = served.call("whoami", {"role": "admin", "caller": {"id": "ann"}}, BOB)
    assert answer["value"] == {"id": "bob", "role": "guest", "note": None}
    for answer in (served.call("close_account", token=OPS), served.call("reach_call", {"name": "close_account"})):
        assert answer["error"]["kind"] == "needs_approval"
        assert "approved=True" not in answer["text"]
    assert bank.paid == []


def test_only_narrows_a_token(bank):
    with Served(bank.reach, tokens={"token": ANN, "caller": "ann", "only": "who*"}) as served:
        assert names(served.get("/v1/tools", ANN)) == {"whoami"}
        assert served.call("reach_call", {"name": "rows", "args": {"count": 1}})["error"]["kind"] == "unknown_tool"


def test_a_handle_serves_only_its_caller(served):
    answer = served.call("rows", {"count": 2000})
    assert len(answer["value"]) == 2000
    assert served.get(f"/v1/results/{answer['handle']}", ANN).json()["value"] == answer["value"]
    assert served.get(f"/v1/results/{answer['handle']}", BOB).json()["value"] is None
    assert not served.call("reach_read", {"handle": answer["handle"]}, BOB)["ok"]


def test_records_need_an_operator_and_all_but_liveness_and_the_page_a_token(served):
    for path in ("/v1/log", "/v1/activity", "/v1/stats", "/v1/health", "/v1/writes", "/metrics"):
        assert [served.get(path, token).status_code for token in (OPS, ANN, OPS[:-1])] == [200, 403, 401]
    assert served.http.post("/v1/writes/1/settle", json={"happened": True}, headers=bearer(ANN)).status_code == 403
    codes = [served.http.get(path).status_code for path in ("/healthz", "/", "/v1/tools", "/mcp", "/docs")]
    assert codes == [200, 200, 401, 401, 401]


def test_other_sites_are_refused_even_with_a_token(served):
    def status(**headers):
        return served.http.get("/v1/tools", headers=bearer(ANN) | headers).status_code

    assert [status(Host="other.test"), status(Origin="http://other.test"), status(Origin="null")] == [403] * 3
    assert [status(Host="localhost:1"), status(Host="[::1]:1"), status(Origin=served.url)] == [200] * 3
    sites = Sites(Serve(hosts=["Reach.test"], origins=["https://app.test/"]))
    assert sites.problem("reach.test:8700", "https://app.test") is None
    assert sites.problem("127.0.0.1.other.test", None)


@pytest.mark.parametrize("path", ["/v1/call", "/mcp"])
def test_a_large_request_is_refused_whether_or_not_it_states_its_length(bank, path):
    with Served(bank.reach, request_bytes=1000) as served:
        for body in (b" " * 1001, iter([b" " * 600] * 2)):
            response = served.http.post(path, content=body, headers=bearer(ANN))
            assert (response.status_code, "serve.request_bytes" in response.text) == (413, True)


def test_any_body_gets_an_answer_that_explains(served):
    @settings(max_examples=40)
    @given(st.binary(max_size=30) | st.sampled_from([b"[" * 9999, b'{"\\ud800":1}', b'{"tool":"\\ud800"}', b"[]"]))
    def check(body):
        response = served.http.post("/v1/call", content=body, headers=bearer(ANN))
        assert response.status_code in (200, 400)
        assert response.json()["error"]["message"]

    check()
    assert "limit" in served.get("/v1/log", limit=0).json()["error"]["message"]


def test_read_only_refuses_a_write_and_tells_nothing_of_a_hidden_one(served, bank):
    for name, args in (("pay", {"cents": 5}), ("reach_call", {"name": "pay", "args": {"cents": 5}})):
        assert "called as a read" in served.call(name, args, read_only=True)["error"]["message"]
    assert served.call("pay", {"cents": 5}, BOB, read_only=True)["error"]["kind"] == "denied"
    assert (served.call("whoami", read_only=True)["ok"], bank.paid) == (True, [])


@pytest.mark.parametrize("outdated", [{"read_only": True}, {"ledger": "another"}])
def test_a_call_that_meets_a_conflict_leaves_a_record(served, bank, outdated):
    assert served.call("pay", {"cents": 1}, **outdated)["error"]["message"].startswith("Not sent")
    (record,) = served.reach.log()
    assert (record["tool"], record["outcome"], record["caller"], bank.paid) == ("pay", "rejected", "ann", [])


def test_a_key_in_the_body_or_the_header_makes_writes_one(served, bank):
    served.call("pay", {"cents": 5}, key="k")
    body = {"tool": "pay", "args": {"cents": 5}}
    assert served.http.post("/v1/call", json=body, headers=bearer(ANN) | {"Idempotency-Key": "k"}).json()["repeated"]
    assert bank.paid == [5]


def test_an_unknown_write_is_counted_listed_and_settled_once(served):
    write_id = served.call("pay", {"cents": 13, "card": "4242424242"})["write_id"]
    metrics = served.get("/metrics").text
    assert 'reach_calls_total{tool="pay",outcome="outcome_unknown"} 1\n' in metrics
    assert "reach_unsettled_writes 1\n" in metrics
    assert [write["id"] for write in served.get("/v1/writes").json()["writes"]] == [write_id]
    assert "4242424242" not in served.get("/v1/writes").text + served.get("/v1/log", caller="ann").text
    path = f"/v1/writes/{write_id}/settle"
    codes = [served.http.post(path, json={"happened": x}, headers=bearer(OPS)).status_code for x in ("no", True, True)]
    assert codes == [400, 200, 409]


def test_a_client_that_leaves_does_not_stop_its_write_and_its_repeat_gets_the_result(served, bank):
    bank.gate.clear()
    body = {"tool": "pay", "args": {"cents": 5}}
    with pytest.raises(httpx.ReadTimeout):
        served.http.post("/v1/call", json=body, headers=bearer(ANN), timeout=0.3)
    until(lambda: bank.paid)
    served.get("/healthz")
    bank.gate.set()
    assert served.call(**body)["repeated"]
    assert (bank.paid, bank.reach.unsettled()) == ([5], [])
    assert served.call(**body)["value"] == {"payment": 2}


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ([], "at least one"),
        ([{"token": "tiny-one", "caller": "a"}], "16"),
        ([{"token": ANN, "caller": "a"}, {"token": ANN, "caller": "b"}], "same token"),
        ([{"token": ANN, "caller": "a", "only": "nothing"}], "no tool or target"),
    ],
)
def test_bad_tokens_are_named_and_never_quoted(tokens, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        create_app(Reach(store="memory://"), tokens=tokens)
    assert not any(entry["token"] in str(caught.value) for entry in tokens)


def test_activity_that_is_cut_short_covers_only_the_time_of_its_records():
    records = [{"time": 90 + n / MOST_RECORDS, "duration": 1, "outcome": "timeout"} for n in range(MOST_RECORDS)]
    found = summary(records, 0, 100)
    assert (found["start"], found["cut_short"]) == (90, True)
    assert sum(bucket["failed"] for bucket in found["buckets"]) == MOST_RECORDS


def test_a_policy_for_a_misspelt_tool_stops_the_start():
    with pytest.raises(ConfigError, match="Did you mean 'pay'"):
        create_app(Bank(policies={"pey": {"approval": True}}).reach, tokens=TOKENS)
