"""Every address here is a loopback server that the test started."""

import json
import ssl
from pathlib import Path

import pytest
import trustme

from tests.support.mcp import PLAIN_SERVER
from tests.support.service import HANG, Response, Service


def diagnose(cli, *words):
    result = cli("doctor", "--json", *words)
    (report,) = result.data["targets"]
    assert result.exit_code == (1 if report["failed"] else 0)
    assert all(layer["fix"] for layer in report["layers"] if layer["status"] == "failed")
    assert "canary" not in result.output
    return report


def test_a_healthy_target_passes_each_layer_and_sees_only_reads(cli, shop):
    shop.on("GET /orders/*", {"status": "paid"})
    layers = diagnose(cli)["layers"]
    assert [each["layer"] for each in layers] == ["name", "connection", "protocol", "credentials", "shape"]
    assert all(each["status"] == "ok" and each["seconds"] > 0 for each in layers)
    assert "is a write" in cli("doctor", "--sample", "refund cents=1", "--caller", "a", "--scope", "refund").stderr
    assert {request.method for request in shop.requests} == {"GET"}
    assert [path.name for path in Path().iterdir()] == ["reach.yaml"]


@pytest.mark.parametrize(
    ("answer", "layer", "cause"),
    [
        (Response(401, "canary-7Q-key is wrong"), "credentials", "401"),
        ({"state": "paid"}, "shape", "status"),
        (Response(404), "sample", "404"),
        (Response(500), "protocol", "500"),
    ],
)
def test_the_layer_of_a_bad_answer_is_named(cli, shop, answer, layer, cause):
    shop.on("GET /orders/7", answer)
    report = diagnose(cli, "--sample", "get_order id=7")
    assert report["failed"] == layer
    assert cause in report["layers"][-1]["detail"]


def test_a_guessed_id_shows_a_wrong_key_and_is_otherwise_no_verdict(cli, shop):
    assert [each["status"] for each in diagnose(cli)["layers"][-2:]] == ["skipped", "skipped"]
    shop.on("GET /orders/*", Response(401))
    assert diagnose(cli)["failed"] == "credentials"


def test_a_silent_server_and_a_closed_port_are_told_apart(cli, shop):
    shop.on("GET /", HANG)
    assert diagnose(cli, "--timeout", "0.3")["failed"] == "protocol"
    shop.stop()
    assert diagnose(cli)["failed"] == "connection"
    assert "server is running" in cli("doctor").stdout


def test_a_certificate_fails_until_its_authority_is_named(cli, shop, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    with Service(tls=context) as secure:
        monkeypatch.setenv("SHOP_URL", secure.url)
        assert diagnose(cli)["failed"] == "tls"
        Path("reach.yaml").write_text(Path("reach.yaml").read_text() + "    tls: {ca: ca.pem}\n")
        assert diagnose(cli)["failed"] is None


def test_drift_from_an_imported_schema_and_a_locked_document_are_found(cli, service):
    content = {"application/json": {"schema": {"type": "object", "properties": {"total": {"type": "integer"}}}}}
    document = {"openapi": "3.0.0", "paths": {"/sum": {"get": {"responses": {"200": {"content": content}}}}}}
    service.on("GET /api.json", document).on("GET /sum", {"total": "12"})
    target = {"protocol": "rest", "openapi": f"{service.url}/api.json"}
    Path("reach.yaml").write_text(json.dumps({"targets": {"api": target}}))
    assert diagnose(cli)["failed"] == "shape"
    service.on("GET /api.json", Response(401))
    assert diagnose(cli)["failed"] == "credentials"


def test_an_mcp_server_gets_no_write_and_a_mocked_target_nothing(cli, shop):
    Path("reach.yaml").write_text(Path("reach.yaml").read_text() + "mode: mock\n")
    assert (diagnose(cli)["layers"][0]["status"], shop.requests) == ("skipped", [])
    target = {"protocol": "mcp", "command": PLAIN_SERVER, "env": {"EFFECTS": "effects"}}
    Path("reach.yaml").write_text(json.dumps({"targets": {"m": target}}))
    assert [each["status"] for each in diagnose(cli)["layers"]] == ["ok", "ok", "skipped"]
    assert not Path("effects").exists()
