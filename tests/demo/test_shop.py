import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import jmespath
import jsonschema_rs
import pytest

from langchain_reach.config.load import load
from langchain_reach.core.errors import ConfigError
from langchain_reach.demo import running_shop, shop_config
from langchain_reach.demo.faults import KINDS, Faults

ORDER = "202402011730001234"
REFUND = {"order_id": ORDER, "cents": 500}


@pytest.fixture
def shop():
    with running_shop() as running:
        yield running


@pytest.fixture
def client(shop):
    with httpx.Client(base_url=shop.url, headers={"X-Key": shop.api_key}) as http:
        yield http


def test_every_declared_tool_answers_as_its_schema_says(shop, client):
    known = {**REFUND, "user_id": "u1", "parcel_id": "P1001", "sku": "KETTLE-1", "quantity": 2}
    known |= {"reservation_id": 1, "text": "low"}
    tools = load(shop_config(shop)).settings.targets["shop"]["tools"]
    answers = {}
    for name, tool in tools.items():
        method, path = tool["request"].split()
        body = {key: known[key] for key in tool["args"]} if method == "POST" else None
        answers[name] = client.request(method, path.format(**known), json=body).raise_for_status().json()
        jsonschema_rs.validate(tool["output_schema"], answers[name])
    assert (answers["get_order"]["status"], len(answers["get_order"]["parcels"])) == ("shipped", 2)
    assert answers["get_stock"]["quantity"] == 42
    assert len(answers["get_prices"]["prices"]) == 2000


def test_each_shop_has_the_same_data_and_leaves_nothing(shop):
    with running_shop() as other:
        for table in ("orders", "parcels", "prices"):
            assert other.query(f"SELECT * FROM {table}") == shop.query(f"SELECT * FROM {table}")
    assert not other.database.parent.exists()


def test_bad_requests_are_refused(client):
    assert client.get(f"/orders/{ORDER}", headers={"X-Key": "wrong"}).status_code == 401
    assert client.get("/healthz", headers={"X-Key": ""}).status_code == 200
    assert client.get("/orders/7").status_code == 404
    assert client.post("/refunds", json={**REFUND, "cents": -5}).status_code == 422
    assert client.post("/refunds", json={**REFUND, "cents": 10**30}).status_code == 409


def test_one_key_makes_one_refund_which_verify_finds(shop, client):
    def send(body):
        return client.post("/refunds", json=body, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(8) as pool:
        assert {reply.json()["refund_id"] for reply in pool.map(send, [REFUND] * 8)} == {1}
    assert send({**REFUND, "cents": 1}).status_code == 422
    test = shop_config(shop)["targets"]["shop"]["tools"]["refund"]["verify"]["test"]
    result = client.get(f"/orders/{ORDER}/refunds").json()
    assert [jmespath.search(test, {"result": result, "key": key}) for key in ("k", "x", None)] == [True, False, False]


def test_refunds_stop_at_what_was_paid(client):
    paid = client.get(f"/orders/{ORDER}").json()["amount_cents"]
    statuses = [client.post("/refunds", json={**REFUND, "cents": cents}).status_code for cents in (paid - 1, 2, 1, 1)]
    assert statuses == [201, 409, 201, 409]


def test_a_release_returns_stock_once(client):
    client.post("/reservations", json={"sku": "KETTLE-1", "quantity": 40})
    assert client.post("/reservations", json={"sku": "KETTLE-1", "quantity": 3}).status_code == 409
    assert [client.delete("/reservations/1").json()["status"] for _ in range(2)] == ["released"] * 2
    assert client.get("/stock/KETTLE-1").json()["quantity"] == 42


@pytest.mark.parametrize(("kind", "refunds"), [("drop_before", 0), ("drop_after", 1)])
def test_a_connection_drops_on_either_side_of_the_commit(shop, client, caplog, kind, refunds):
    shop.faults.next(kind, only="POST /refunds")
    assert client.get(f"/orders/{ORDER}").status_code == 200
    with pytest.raises(httpx.TransportError):
        client.post("/refunds", json=REFUND)
    assert len(shop.query("SELECT * FROM refunds")) == refunds
    assert [(seen.fault, seen.status) for seen in shop.requests] == [(None, 200), (kind, None)]
    assert client.get("/healthz").status_code == 200
    assert not caplog.records


def test_queued_faults_come_in_order_and_spare_probes(shop, client):
    shop.faults.next(503, 2)
    shop.faults.next("429")
    assert client.get("/healthz").status_code == 200
    replies = [client.get("/stock/TEA-2") for _ in range(4)]
    assert [reply.status_code for reply in replies] == [503, 503, 429, 200]
    assert replies[2].headers["Retry-After"] == "1"


def test_a_slow_write_happens_after_its_client_left(shop, client):
    shop.faults.delay = 0.5
    shop.faults.next("slow")
    with pytest.raises(httpx.ReadTimeout):
        client.post("/refunds", json=REFUND, timeout=httpx.Timeout(5, read=0.05))
    while not (shop.requests and shop.requests[0].status):
        time.sleep(0.02)
    assert len(shop.query("SELECT * FROM refunds")) == 1


def test_a_rate_follows_its_seed():
    def draws(seed):
        faults = Faults()
        faults.rate(0.3, seed=seed)
        return [faults.draw("GET /x") for _ in range(1000)]

    assert draws(1) == draws(1) != draws(2)
    assert set(draws(1)) == {None, *KINDS}
    assert 650 < draws(1).count(None) < 750
    with pytest.raises(ConfigError, match="Did you mean 'drop_after'"):
        Faults().next("drop-after")
