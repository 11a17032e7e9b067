import json
from pathlib import Path

import pytest

from langchain_reach.config.load import load
from langchain_reach.demo.stock_service import _WSDL
from tests.support.mcp import PLAIN_SERVER

DOCUMENT = {
    "openapi": "3.0.0",
    "paths": {"/pets": {"get": {"operationId": "list_pets", "responses": {}}}},
    "components": {"securitySchemes": {"k": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
}


def test_the_starter_works_at_once_and_is_never_overwritten(cli):
    assert cli("init").exit_code == 0
    assert cli("call", "get_order", "order_id=7", "--json").data["value"]["status"] == "shipped"
    Path("reach.yaml").write_text("# mine")
    assert (cli("init").exit_code, Path("reach.yaml").read_text()) == (2, "# mine")


def test_an_openapi_file_becomes_a_target_whose_auth_line_works(cli, service, monkeypatch):
    service.on("GET /pets", [])
    Path("pet #1.json").write_text(json.dumps(DOCUMENT))
    Path("conf").mkdir()
    assert "--endpoint" in cli("init", "pet #1.json").stderr
    assert cli("init", "pet #1.json", "--endpoint", service.url, "-c", "conf/r.yaml", "--json").data["tools"] == 1
    assert cli("check", "-c", "conf/r.yaml").exit_code == 0
    Path("conf/r.yaml").write_text(Path("conf/r.yaml").read_text().replace("# auth", "auth"))
    monkeypatch.setenv("PET_1_KEY", "the-key")
    assert cli("call", "list_pets", "-c", "conf/r.yaml").exit_code == 0
    assert service.requests[0].headers["X-Key"] == "the-key"


def test_documents_are_taken_from_urls_and_wsdl_files(cli, service):
    service.on("GET /openapi.json", DOCUMENT)
    Path("stock.wsdl").write_text(_WSDL.format(address=f'"{service.url}"'))
    for source, tool in ((f"{service.url}/openapi.json", "list_pets"), ("stock.wsdl", "CheckStock")):
        cli("init", source, "-c", f"{tool}.yaml")
        assert [each["name"] for each in cli("tools", "--json", "-c", f"{tool}.yaml").data] == [tool]


@pytest.mark.parametrize(
    "server",
    [
        {"command": "x", "env": {"WHATEVER": "hunter"}},
        {"command": "x", "env": {"DB_HOST": "me:hunter@db"}},
        {"command": "x", "env": {"TOKEN": "${TOKEN:-hunter}"}},
        {"command": "x", "args": ["--api-key", "hunter"]},
        {"command": "x", "args": ["--db-pass=hunter"]},
        {"command": "x", "args": ["-p", "hunter"]},
        {"command": "x", "args": ["-e", "THING=hunter"]},
        {"command": "x", "args": ["--header", "X-Thing: hunter"]},
        {"command": "x", "args": ["postgresql://me:hunter@db/shop"]},
        {"command": "x", "args": ["--config", '{"apiKey":"hunter"}']},
        {"command": "x", "args": ["hunter0123456789abc"]},
        {"command": "sh", "args": ["-c", "x --token hunter"]},
        {"command": "x --token hunter"},
        {"url": "https://mcp.example/mcp?k=hunter"},
        {"url": "https://mcp.example/s/hunter0123456789abc/mcp"},
        {"url": "https://mcp.example/mcp", "headers": {"Authorization": "Bearer hunter"}},
        {"url": "https://mcp.example/mcp", "headers": {"Authorization": "Bearer ${input:my-key}", "X-A": "hunter"}},
    ],
    ids=json.dumps,
)
def test_no_secret_of_an_mcp_configuration_is_copied(cli, server, monkeypatch):
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"my server": server}}))
    result = cli("init", "mcp.json", "--json")
    assert "hunter" not in Path("reach.yaml").read_text() + result.output
    for name in result.data["variables"]:
        monkeypatch.setenv(name, "filled")
    assert "filled" in json.dumps(load("reach.yaml").settings.targets["my_server"])


def test_mcp_servers_load_side_by_side_and_keep_what_is_no_secret(cli, monkeypatch):
    def server(key):
        args = [*PLAIN_SERVER[1:], "-y", "@scope/server-filesystem", "no"]
        return {"command": PLAIN_SERVER[0], "args": args, "env": {"API_KEY": key, "LOG_LEVEL": "info"}}

    Path("mcp.json").write_text(json.dumps({"servers": {"a": server("1"), "b": server("2"), "c": {"disabled": True}}}))
    assert list(cli("init", "mcp.json", "--json").data["variables"]) == ["API_KEY", "API_KEY_2"]
    monkeypatch.setenv("API_KEY", "first")
    monkeypatch.setenv("API_KEY_2", "other")
    about = cli("call", "b_about", "--json").data["value"]
    about = json.loads(about) if isinstance(about, str) else about
    assert (about["args"], about["env"]["LOG_LEVEL"]) == (["-y", "@scope/server-filesystem", "no"], "info")
