"""What the tests of writes share: a REST target that pays, threads, and workers that can be killed."""

import multiprocessing
import time
import warnings

from langchain_core.messages import AIMessage, ToolMessage

from langchain_reach import Reach
from langchain_reach.testing import ManualClock

GO = {"messages": [("user", "go")]}
PAY = "POST /pay"
PAID = {"paid": True}
DAY = 86400


def bank(url, *, clock=None, store=None, env=None, others=None, target=None, **keys):
    """A Reach with the write `pay(to, cents?)`, which has these keys. `others` are more tools of its target."""
    pay = {"request": PAY, "args": {"to": "string", "cents?": {"type": "integer", "minimum": 1}}, **keys}
    shop = {"protocol": "rest", "endpoint": url, "tools": {"pay": pay, **(others or {})}, **(target or {})}
    config = {"targets": {"bank": shop}, "environments": {"dev": {}, "prod": {}}}
    return Reach.from_config(config, clock=clock or ManualClock(), store=store, env=env)


def on_thread(caller=None, thread="t"):
    return {"configurable": {"thread_id": thread, "reach_caller": caller}}


def kind(result):
    return result.error.kind if result.error else "ok"


def once_a_run(*calls):
    """A model that makes these calls after each message of the user's, then answers."""
    return lambda request: "done" if isinstance(request.messages[-1], ToolMessage | AIMessage) else list(calls)


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)


def forked(work, *args):
    """Start `work` in a child process, which needs no time for imports."""
    process = multiprocessing.get_context("fork").Process(target=work, args=args, daemon=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
        process.start()
    return process


def exit_code(process):
    process.join(60)
    code = process.exitcode
    process.kill()
    return code
