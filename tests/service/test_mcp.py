"""The service as an MCP server, to the SDK's own client."""

import asyncio
import contextlib

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.serving import ANN, BOB, Served, bearer, until

eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


@contextlib.asynccontextmanager
async def client_of(served, token=ANN, mode="auto"):
    async with (
        httpx2.AsyncClient(headers=bearer(token), verify=False) as http,
        Client(streamable_http_client(f"{served.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def listed(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


@eras
async def test_tools_are_listed_and_run_for_the_tokens_caller(served, bank, mode):
    async with client_of(served, ANN, mode) as ann, client_of(served, BOB, mode) as bob:
        tools = await listed(ann)
        assert tools.keys() - (await listed(bob)).keys() == {"pay"}
        assert [tools[name].annotations.read_only_hint for name in ("pay", "rows", "reach_read")] == [False, True, True]
        result = await bob.call_tool("whoami", {"role": "admin"})
        assert result.structured_content == {"id": "bob", "role": "guest", "note": None}
        refused = await bob.call_tool("pay", {"cents": 1})
        assert (refused.is_error, refused.content[0].text[:14]) == (True, "Error (denied)")
        assert (await ann.call_tool("pay", {"cents": 2})).structured_content == {"payment": 1}
    assert bank.paid == [2]


async def test_a_large_result_is_a_preview_in_both_forms_and_can_be_paged(served):
    async with client_of(served) as client:
        result = await client.call_tool("rows", {"count": 5000})
        assert len(result.model_dump_json()) < 30_000
        page = await client.call_tool("reach_read", {"handle": result.structured_content["handle"], "offset": 4999})
        assert '"row":4999' in page.content[0].text


@eras
async def test_a_result_that_the_sdk_cannot_write_is_still_a_success(bank, mode):
    bank.reach.add(lambda: {"half": "\ud83d"}, name="odd", description="Odd.")
    with Served(bank.reach) as served:
        async with client_of(served, mode=mode) as client:
            result = await client.call_tool("odd")
    assert (result.is_error, "half" in result.content[0].text) == (False, True)


@pytest.mark.parametrize("list_all", [False, True])
async def test_many_tools_are_offered_through_search_unless_all_are_asked_for(bank, list_all):
    for number in range(40):
        bank.reach.add(lambda: 1, name=f"filler_{number}", description="Filler.", effect="read")
    with Served(bank.reach, list_all=list_all) as served:
        async with client_of(served) as client:
            assert len(await listed(client)) == (46 if list_all else 3)
            found = await client.call_tool("reach_search", {"query": "statement rows"})
            name = found.structured_content["result"][0]["name"]
            result = await client.call_tool("reach_call", {"name": name, "args": {"count": 1}})
    assert result.structured_content["result"][0]["row"] == 0


@eras
async def test_a_cancelled_write_runs_on_and_its_repeat_gets_the_result(served, bank, mode):
    bank.gate.clear()
    async with client_of(served, mode=mode) as client:
        first = asyncio.create_task(client.call_tool("pay", {"cents": 5}))
        await asyncio.to_thread(until, lambda: bank.paid)
        first.cancel()
        await asyncio.sleep(0.2)
        repeat = asyncio.create_task(client.call_tool("pay", {"cents": 5}))
        await asyncio.sleep(0.2)
        bank.gate.set()
        answer = (await repeat).structured_content
    assert (answer["result"], "already been done" in answer["notes"][0]) == ({"payment": 1}, True)
    assert (bank.paid, await bank.reach.aunsettled()) == ([5], [])


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_a_call_answered_directly_reads_as_the_sdk_would_write_it(served, version):
    meta = {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"name": "whoami", "_meta": meta if version > "2026" else {}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = bearer(ANN) | {"MCP-Protocol-Version": version, "Mcp-Method": "tools/call", "Mcp-Name": "whoami"}

    def post(**more):
        return served.http.post("/mcp", json=message, headers=headers | more).json()

    direct = post(Accept="application/json")
    assert direct["result"]["structuredContent"]["id"] == "ann"
    assert direct == post(Accept="*/*")  # which is left to the SDK
    assert ("error" in post(Accept="application/json", **{"Mcp-Name": "pay"})) == (version > "2026")


@pytest.mark.parametrize("accept", ["application/json", "*/*"])
@pytest.mark.parametrize("version", ["2025-03-26", "2025-11-25"])
def test_a_long_number_arrives_whole_whether_or_not_the_sdk_reads_the_call(served, version, accept):
    served.reach.add(lambda amount: str(amount), name="echo", effect="read")
    body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"amount":%s}}}'
    headers = bearer(ANN) | {"MCP-Protocol-Version": version, "Accept": accept, "Content-Type": "application/json"}

    def post(number):
        return served.http.post("/mcp", content=body % number, headers=headers).json()

    assert post("1.000000000000000001")["result"]["content"][0]["text"] == "1.000000000000000001"
    assert "out of range" in post("1e" + "9" * 30)["error"]["message"]
