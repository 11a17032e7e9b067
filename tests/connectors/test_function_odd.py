"""Functions that do not behave, and things that only look like the same function."""

import asyncio
import functools
import itertools
import threading

import pytest
from langchain_core.tools import StructuredTool, ToolException

from langchain_reach import ConfigError, Reach


def once(function, **keys):
    reach = Reach(store="memory://")
    reach.add(function, name="f", **{"effect": "read", "retries": 0, **keys})
    return reach.call("f")


@pytest.mark.parametrize(("effect", "kind"), [("read", "timeout"), ("write", "outcome_unknown")])
@pytest.mark.parametrize("then", ["returns", "refuses"])
def test_a_function_that_catches_its_cancellation_has_still_timed_out(then, effect, kind):
    async def stubborn():
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            if then == "refuses":
                raise ToolException("could not pay") from None
            return "half an answer"

    assert once(stubborn, effect=effect, timeout=0.05).error.kind == kind


def test_a_function_that_will_not_be_cancelled_is_left_behind():
    async def main():
        free = asyncio.Event()

        async def stubborn():
            try:
                await asyncio.sleep(30)
            except asyncio.CancelledError:
                await free.wait()

        reach = Reach(stubborn, defaults={"effect": "read", "timeout": 0.05, "retries": 0}, store="memory://")
        result = await reach.acall("stubborn")
        free.set()
        return result

    assert asyncio.run(main()).error.kind == "timeout"


def test_a_cancellation_from_inside_the_function_is_its_failure():
    async def waits():
        future = asyncio.get_running_loop().create_future()
        future.cancel()
        await future

    assert once(waits).error.kind == "tool_error"


def test_an_endless_generator_is_stopped():
    stopped = threading.Event()

    def rows():
        try:
            yield from itertools.count()
        finally:
            stopped.set()

    async def rows_without_a_pause():
        while True:
            yield 1

    assert once(rows, timeout=0.05).error.kind == "timeout"
    assert once(rows_without_a_pause, timeout=0.05).error.kind == "timeout"
    assert stopped.wait(10)


def test_a_task_group_is_judged_by_its_causes_and_leaves_a_write_in_doubt():
    def group():
        raise ExceptionGroup("unhandled errors in a TaskGroup", [ConnectionRefusedError("no bank")])

    error = once(group).error
    assert (error.kind, "no bank" in error.message) == ("unavailable", True)
    assert once(group, effect="write").error.kind == "outcome_unknown"


def test_an_answer_that_raises_when_it_is_read_fails_a_read_but_not_a_write():
    class Detached:
        def __str__(self):
            raise RuntimeError("the session is closed")

    assert once(lambda: Detached()).error.kind == "invalid_result"
    assert once(lambda: Detached(), effect="write").ok


def test_a_file_name_that_is_not_utf8_can_be_sent_to_a_model():
    assert once(lambda: "caf\udce9.txt").text.encode() == rb"caf\udce9.txt"


def test_a_returned_result_counts_as_its_value_or_its_failure():
    inner = Reach(store="memory://")
    inner.add(lambda: {"n": 1}, name="get", effect="read")
    assert once(lambda: inner.call("get")).value == {"n": 1}
    assert once(lambda: inner.call("get", {"bad": 1})).error.kind == "rejected"


def test_the_tools_of_another_reach_can_be_added_and_keep_their_doubt():
    def pay():
        raise TimeoutError

    outer = Reach(Reach(pay, store="memory://").get_tools(), store="memory://")
    assert outer.call("pay").error.kind == "outcome_unknown"


class Account:
    def __init__(self, name):
        self.name = name

    def balance(self):
        """The balance."""
        return self.name

    def __call__(self):
        return self.name


@pytest.mark.parametrize(
    "make",
    [
        Account,
        lambda name: Account(name).balance,
        lambda name: functools.partial(Account.balance, Account(name)),
        lambda name: lambda: name,
        lambda name: StructuredTool.from_function(Account(name).balance),
    ],
)
def test_the_same_code_on_another_object_does_not_replace_a_tool(make):
    reach, first = Reach(store="memory://"), make("ours")
    reach.add(first, name="balance")
    reach.add(first, name="balance", effect="read")
    with pytest.raises(ConfigError, match="name="):
        reach.add(make("theirs"), name="balance")
    assert reach.call("balance").value == "ours"


def test_a_method_with_no_object_is_refused():
    with pytest.raises(ConfigError, match=r"my_object\.balance"):
        Reach(Account.balance)
