import json
from pathlib import Path


def test_a_sound_configuration_has_no_findings(cli, shop):
    assert cli("check", "--strict", "--json").data == {"ok": True, "tools": 2, "findings": []}
    assert [(tool["name"], tool["scopes"]) for tool in cli("tools", "--json").data] == [
        ("get_order", []),
        ("refund", ["refund"]),
    ]
    assert cli("tools", "ref*").stdout.startswith("shop  refund(cents: integer) [write] [approval]")
    assert shop.requests == []


def test_weak_descriptions_and_bare_writes_are_pointed_out(cli, service):
    tools = {
        "get_data": {"request": "GET /a", "description": "Gets data."},
        "parcel": {"request": "GET /parcels/latest/events"},
        "status": {"request": "GET /b", "description": "Look up an order's status."},
        "state": {"request": "GET /c", "description": "Get the status of orders"},
        "stock": {"request": "GET /d", "description": "Get the stock of a product."},
        "wipe": {"request": "DELETE /e", "description": "Remove every customer."},
    }
    target = {"protocol": "rest", "endpoint": service.url, "tools": tools}
    Path("reach.yaml").write_text(json.dumps({"targets": {"shop": target}}))
    found = {each["kind"]: each["names"] for each in cli("check", "--json").data["findings"]}
    assert found == {"vague": ["get_data", "parcel"], "overlap": ["status", "state"], "unprotected_write": ["wipe"]}
    assert (cli("check").exit_code, cli("check", "--strict").exit_code) == (0, 1)


def test_a_link_to_nowhere_and_a_target_that_does_not_load_fail_it(cli, shop):
    Path("reach.yaml").write_text(Path("reach.yaml").read_text().replace("retries: 1", "fallback: get_copy"))
    assert "no tool named 'get_copy'" in cli("check").stderr
    Path("reach.yaml").write_text("targets: {m: {protocol: mcp, command: no-such-program}}")
    result = cli("check")
    assert (result.exit_code, "no such program" in result.stdout) == (1, True)
