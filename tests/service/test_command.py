"""`reach serve` as a process."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from mcp import Client, StdioServerParameters

from langchain_reach import Reach
from tests.support import needs
from tests.support.service import Response
from tests.support.serving import COMMAND, bearer, serve_process, until

APP = '''
import os, sys, time
from pathlib import Path
from langchain_core.tools import tool
from langchain_reach import Reach, ToolFailure

print("importing")
reach = Reach()

@reach.tool(effect="write", scopes="pay")
def pay() -> dict:
    """Pay."""
    print("paying")
    os.write(1, b"from a library\\n")
    Path("started").touch()
    time.sleep(0.5)
    return {"paid": True}

@reach.tool(effect="read")
def echo(value):
    """Echo. It must not get the client's next message by reading the input."""
    return str(value) + sys.stdin.read()

TEXT, IMAGE = {"type": "text", "text": "Hello"}, {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
FILE = {"type": "file", "base64": "AAAA", "mime_type": "application/pdf"}
for name, blocks in {
    "simple_text": "Hello",
    "image_content": [IMAGE],
    "audio_content": [{"type": "audio", "base64": "AAAA", "mime_type": "audio/wav"}],
    "embedded_resource": [FILE],
    "multiple_content_types": [TEXT, IMAGE, FILE],
}.items():
    reach.add(tool(f"test_{name}", description="A sample.")((lambda value: lambda: value)(blocks)), effect="read")

@reach.tool(effect="read")
def test_error_handling():
    """Fail."""
    raise ToolFailure("rejected", "No")
'''
OPTIONS = ("--app", "payments.py", "--caller", "ann", "--scope", "pay")
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
OPENING = [{"id": 1, "method": "initialize", "params": HELLO}, {"method": "notifications/initialized"}]
SCENARIOS = (
    *("server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"),
    *(
        f"tools-call-{kind}"
        for kind in ("simple-text", "image", "audio", "embedded-resource", "mixed-content", "error")
    ),
)


@pytest.fixture(autouse=True)
def _app(_own_folder):
    Path("payments.py").write_text(APP)


def outcomes():
    with Reach() as reach:
        return [record["outcome"] for record in reach.log()], reach.unsettled()


def test_it_makes_a_token_listens_on_loopback_and_drains_at_a_signal():
    with serve_process(*OPTIONS) as (process, told), ThreadPoolExecutor() as pool:
        assert told["url"].startswith("http://127.0.0.1:")
        request = {"json": {"tool": "pay"}, "headers": bearer(told["token"]), "timeout": 30}
        answer = pool.submit(httpx.post, f"{told['url']}/v1/call", **request)
        until(Path("started").exists)
        process.send_signal(signal.SIGTERM)
        assert answer.result().json()["value"] == {"paid": True}
        process.wait(30)
    assert outcomes() == (["ok"], [])


@pytest.mark.parametrize("host", ["127.0.0.1", "é..x"])
def test_a_port_in_use_or_a_malformed_host_is_a_plain_error(host):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        place = ("--host", host, "--port", str(taken.getsockname()[1]))
        ran = subprocess.run([*COMMAND, *OPTIONS, *place], capture_output=True)
    assert (ran.returncode, b"Cannot listen on" in ran.stderr, b"Traceback" in ran.stderr) == (2, True, False)


async def test_the_official_client_works_over_stdio():
    async with Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "--stdio", *OPTIONS])) as client:
        assert "pay" in [tool.name for tool in (await client.list_tools()).tools]
        assert (await client.call_tool("pay")).structured_content == {"paid": True}


@pytest.mark.parametrize("ending", ["input closed", "signal"])
def test_over_stdio_only_mcp_reaches_stdout_and_a_write_is_finished_before_the_exit(ending):
    messages = [*OPENING, {"id": 2, "method": "tools/call", "params": {"name": "pay"}}]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--stdio", *OPTIONS], text=True, **pipes) as process:
        process.stdin.writelines(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        process.stdin.flush()
        until(Path("started").exists, 60)
        if ending == "signal":
            process.terminate()
            process.wait(30)
        out, errors = process.communicate(timeout=30)
    assert {json.loads(line)["jsonrpc"] for line in out.splitlines()} == {"2.0"}
    assert errors.split("\n") == ["importing", "paying", "from a library", ""]
    assert outcomes() == (["ok"], [])


def test_over_stdio_an_argument_arrives_as_it_was_sent_or_is_refused():
    call = b'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo","arguments":{"value":%s}}}'
    with subprocess.Popen([*COMMAND, "--stdio", *OPTIONS], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(*lines):
            process.stdin.writelines(line + b"\n" for line in lines)
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        ask(*(json.dumps({"jsonrpc": "2.0", **message}).encode() for message in OPENING))
        for value in ("1.000000000000000001", "123456789012345678901234567890", "1E+400", '"Łódź"'):
            assert ask(call % value.encode())["result"]["content"][0]["text"] == value.strip('"')
        for value in (b"1e" + b"9" * 30, '"café"'.encode("latin-1")):
            assert ask(call % value).keys() == {"jsonrpc", "id", "error"}


def test_the_generic_scenarios_of_the_conformance_suite_pass(service):
    """`REACH_TEST_CONFORMANCE` is a PATH with Node 22 and the suite's `conformance`."""
    folders = os.environ.get("REACH_TEST_CONFORMANCE", "").split(os.pathsep)
    suite = needs.program("conformance", *folders)
    env = os.environ | {"PATH": os.pathsep.join([*filter(None, folders), os.environ["PATH"]])}
    with serve_process(*OPTIONS) as (_, told), httpx.Client(headers=bearer(told["token"]), timeout=30) as http:

        def with_token(request):  # the suite has no way to send one
            answer = http.request(request.method, told["mcp"], headers=dict(request.headers), content=request.body)
            return Response(answer.status_code, answer.content, {"Content-Type": answer.headers["Content-Type"]})

        service.on("POST /mcp", with_token).on("GET /mcp", with_token)
        for scenario in SCENARIOS:
            command = [suite, "server", "--url", f"{service.url}/mcp", "--scenario", scenario]
            ran = subprocess.run(command, env=env, capture_output=True, text=True)
            assert (ran.returncode, " 0 failed" in ran.stdout) == (0, True), ran.stdout + ran.stderr
