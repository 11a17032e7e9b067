"""A real `reach serve`, in a thread or as a process, in front of a small bank."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from typing import Annotated

import httpx
from langchain_core.tools import InjectedToolArg

from langchain_reach import Caller, Reach, ToolFailure

ANN, BOB, OPS = "ann-token-0123456789", "bob-token-0123456789", "ops-token-0123456789"
TOKENS = [
    {"token": ANN, "caller": "ann", "scopes": "pay"},
    {"token": BOB, "caller": "bob"},
    {"token": OPS, "caller": "ops", "operator": True},
]
COMMAND = [sys.executable, "-m", "langchain_reach.cli", "serve"]


def until(condition, seconds=20):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)
    return found


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Served:
    def __init__(self, reach, wrap=lambda app: app, **keys):
        from langchain_reach.service.app import create_app
        from langchain_reach.service.listening import listen, server_for, url_of
        from langchain_reach.service.settings import settings_of

        keys = {"port": 0, "tokens": TOKENS, **keys}
        settings, app = settings_of(reach, **keys), create_app(reach, **keys)
        listener = listen(settings)
        self.reach, self.url, self.port = reach, url_of(listener), listener.getsockname()[1]
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=30)
        self._server = server_for(wrap(app), settings)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        until(lambda: self._server.started)

    def get(self, path, token=OPS, **query):
        return self.http.get(path, params=query, headers=bearer(token))

    def call(self, tool, args=None, token=ANN, **more):
        return self.http.post("/v1/call", json={"tool": tool, "args": args, **more}, headers=bearer(token)).json()

    def stop(self):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Bank:
    """`paid` holds each payment that was made. One waits for `gate` before it answers."""

    def __init__(self, **options):
        self.paid, self.reads, self.gate = [], 0, threading.Event()
        self.gate.set()
        self.reach = reach = Reach(**{"store": "memory://", **options})

        @reach.tool(effect="write", scopes="pay", sensitive="card")
        def pay(cents: int, card: str = "") -> dict:
            """Pay an amount."""
            self.paid.append(cents)
            self.gate.wait(20)
            if cents == 13:
                raise ToolFailure("timeout", "The bank did not answer", sent=True)
            return {"payment": len(self.paid)}

        @reach.tool(effect="read", retries=1)
        def fail(kind: str, sent: bool = False, wait: float | None = None) -> None:
            """Fail in a given way."""
            self.reads += 1
            raise ToolFailure(kind, "The vault is shut", sent, wait)

        @reach.tool(effect="read")
        def whoami(caller: Caller, role: Annotated[str, InjectedToolArg] = "guest") -> dict:
            """Say who is calling."""
            return {"id": caller.id, "role": role, "note": None}

        @reach.tool(effect="read")
        def rows(count: int) -> list:
            """List statement rows."""
            return [{"row": n, "text": "x" * 50} for n in range(count)]

        @reach.tool(effect="write", approval=True)
        def close_account() -> None:
            """Close the account."""
            self.paid.append("closed")


@contextlib.contextmanager
def serve_process(*options):
    """The process, and what it announced."""
    with subprocess.Popen([*COMMAND, "--port", "0", "--json", *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            text = ""
            while not text.rstrip().endswith("}"):
                text += (line := process.stdout.readline())
                assert line, "reach serve ended"
            yield process, json.loads(text)
        finally:
            process.terminate()
