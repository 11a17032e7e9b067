import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import asyncio, gc, os, sys, threading, warnings
from langchain_reach.runtime import background
from tests.support.rest import Rest

warnings.filterwarnings("ignore", ".*fork")
rest = Rest(sys.argv[1])
files = lambda: len(os.listdir("/dev/fd"))
asyncio.run(rest.send())
before = files()
for _ in range(3):
    asyncio.run(rest.send())
    loop = asyncio.new_event_loop()
    loop.run_until_complete(rest.send())
    loop.close()
asyncio.run(rest.send())
assert files() == before, "a closed loop left a socket"

background.run(asyncio.sleep(0))
before = files()
background.run(rest.send())
asyncio.run(rest.connector.aclose())
background.run(asyncio.sleep(0.02))
assert files() == before, "aclose left another loop's socket"

background.run(Rest(sys.argv[1]).send())
gc.collect()
background.run(rest.send({"who": "parent"}))
if os.fork() == 0:
    background.run(rest.send({"who": "child"}))
    sys.exit()
assert os.wait()[1] == 0
background.run(rest.send({"who": "parent"}))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_loops_and_forks_leak_nothing_and_print_nothing(service):
    service.on("GET /x", "ok")
    command = [sys.executable, "-W", "error", "-c", SCRIPT, service.url]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    before, child, after = (request.port for request in service.requests if request.query)
    assert before == after != child
