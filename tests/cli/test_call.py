from pathlib import Path

import pytest

from tests.support.service import DROP, Response

CLERK = ("--caller", "ann", "--scope", "refund")


@pytest.mark.parametrize("words", [("id=007", "lines=2"), ('{"id": "007"}', "lines:=2"), ("-", "lines=2")])
def test_arguments_follow_the_schema_and_numbers_stay_whole(cli, shop, words):
    body = b'{"status":"paid","sum":0.12345678901234567890123}'
    shop.on("GET /orders/007", Response(200, body, {"Content-Type": "application/json"}))
    result = cli("call", "get_order", *words, piped='{"id": "007"}')
    assert (result.exit_code, result.stdout) == (0, f"{body.decode()}\n")
    assert shop.requests[0].query == {"lines": "2"}


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (("get_ordr",), 1, "get_order"),
        (("get_order",), 1, "invalid_arguments"),
        (("get_order", "7"), 2, "name=value"),
        (("get_order", "{id"), 2, "not valid JSON"),
        (("get_order", "id=1", "id=2"), 2, "twice"),
        (("refund", "cents=5"), 1, "--scope"),
        (("refund", "cents=500", *CLERK), 4, "--yes"),
    ],
)
def test_a_refused_call_sends_nothing(cli, shop, words, code, cause):
    result = cli("call", *words)
    assert (result.exit_code, result.stdout, shop.requests) == (code, "", [])
    assert cause in result.stderr


@pytest.mark.parametrize(("typed", "sent"), [("y\n", [{"cents": 500, "by": "ann"}]), ("\n", []), ("", [])])
def test_a_person_at_a_terminal_is_asked(cli, shop, typed, sent):
    shop.on("POST /refunds", {"paid": True})
    result = cli("call", "refund", "cents=500", *CLERK, typed=typed)
    assert 'refund {"cents":500}' in result.stderr
    assert [request.json for request in shop.requests] == sent


def test_a_write_in_doubt_is_listed_and_settled_with_no_system_and_no_secret(cli, shop, monkeypatch):
    shop.on("POST /refunds", DROP, {"paid": True})
    refund = ("call", "refund", "cents=500", "--yes", *CLERK)
    assert [cli(*refund).exit_code, cli(*refund).exit_code, len(shop.requests)] == [3, 3, 1]
    with monkeypatch.context() as bare:
        bare.delenv("SHOP_KEY")
        listed = cli("writes", "--json")
        (write,) = listed.data
        assert (listed.exit_code, write["tool"], write["caller"]) == (3, "refund", "ann")
        assert write["id"] in cli("writes").stdout
        assert cli("writes", "--settle", write["id"], "--not-happened").exit_code == 0
        assert cli("writes").exit_code == 0
    assert cli(*refund, "--json").data["value"] == {"paid": True}


def test_a_deferred_read_is_waited_for(cli, shop):
    shop.on("GET /orders/7", Response(429, b"", {"Retry-After": "1"}), {"status": "paid"})
    Path("reach.yaml").write_text(
        Path("reach.yaml").read_text().replace("retries: 1", "retries: 1\n        defer: true")
    )
    assert cli("call", "get_order", "id=7", "--json").data["value"] == {"status": "paid"}
