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
import os, time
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


def test_a_port_in_use_is_a_plain_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = subprocess.run([*COMMAND, *OPTIONS, "--port", str(taken.getsockname()[1])], capture_output=True)
    assert (ran.returncode, b"Cannot listen on" in ran.stderr, b"Traceback" in ran.stderr) == (2, True, False)


async def test_the_official_client_works_over_stdio():
    async with Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "--stdio", *OPTIONS])) as client:
        assert "pay" in [tool.name for tool in (await client.list_tools()).tools]
        assert (await client.call_tool("pay")).structured_content == {"paid": True}


@pytest.mark.parametrize("ending", ["input closed", "signal"])
def test_over_stdio_only_mcp_reaches_stdout_and_a_write_is_finished_before_the_exit(ending):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "pay"}},
    ]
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
