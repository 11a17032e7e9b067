"""A stdio server of an older revision with no SDK: it starts at once, and misbehaves as its arguments say.

Each message that it gets is added to the file $SEEN. The file $DOWN keeps it from starting.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

READS = ["echo", "missing", "slow", "about", "raw", "big"]
WRITES = ["add", "slow_add", "answer", "grow", "die"]
ARGS = {name: {} for name in ("text", "result", "error", "size", "last")}
FLAGS = sys.argv[1:]


def say(**message):
    print(json.dumps(message), flush=True)


def note(variable, line):
    if variable in os.environ:
        with Path(os.environ[variable]).open("a") as file:
            file.write(f"{line}\n")


def text(value):
    return {"result": {"content": [{"type": "text", "text": value}]}}


def call(id, name, args):
    if name in ("add", "slow_add", "die"):
        note("EFFECTS", "write")
    if name == "die":
        os._exit(3)
    if name == "grow":
        READS.append(args["text"])
        say(method="notifications/tools/list_changed")
    if name == "about":
        return text(json.dumps({"pids": pids, "env": dict(os.environ), "cwd": str(Path.cwd()), "args": FLAGS}))
    if name == "missing":
        return {"result": {**text("no such thing")["result"], "isError": True}}
    if name == "big":
        return say(**text("x" * args["size"]), id=id) if args["last"] else text("x" * args["size"])
    if name == "raw":
        return print(args["text"].replace("ID", str(id)), flush=True)
    return None if name.startswith("slow") else args if name == "answer" else text(args.get("text", "done"))


def answer(id, method, params):
    if method == "initialize":
        return {"result": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {"listChanged": True}}}}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        names = (READS + WRITES)[start : start + 4]
        if "restless" in FLAGS and not names and "fresh" not in READS:
            call(None, "grow", {"text": "fresh"})
        schema = {"type": "object", "properties": ARGS}
        tools = [{"name": n, "inputSchema": schema, "annotations": {"readOnlyHint": n in READS}} for n in names]
        return {"result": {"tools": tools, "nextCursor": "4" if "circle" in FLAGS else names and str(start + 4)}}
    if method == "tools/call":
        return call(id, params["name"], params["arguments"])
    if method == "server/discover" and "strict" in FLAGS:
        sys.exit("expected initialize")
    return None if "deaf" in FLAGS else {"error": {"code": -32601, "message": "Method not found"}}


if Path(os.environ.get("DOWN", "/nowhere")).exists():
    sys.exit(f"down for repairs {os.environ.get('API_KEY', '')}")
pids = [os.getpid()]
if "stubborn" in FLAGS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen(["sleep", "60"]).pid)
note("PIDS", os.getpid())
print("Welcome! This line is no message.", flush=True)
for line in sys.stdin:
    note("SEEN", line.strip())
    message = json.loads(line)
    if "id" in message and "method" in message:
        response = answer(message["id"], message["method"], message["params"])
        if response:
            say(jsonrpc="2.0", id=message["id"], **response)
if "stubborn" in FLAGS:
    time.sleep(60)
