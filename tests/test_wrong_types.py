"""A parameter of the wrong type is named where it is given."""

import copy
import pickle
import re
import uuid

import pytest

from langchain_reach import Caller, ConfigError, Reach, ReachToolkit, ToolFailure


def pay():
    return "paid"


@pytest.fixture
def reach():
    with Reach(pay, store="memory://") as reach:
        yield reach


MISTAKES = [
    ("env=", lambda reach: Reach(env=["dev"])),
    ("clock=", lambda reach: Reach(clock=5)),
    ("embeddings=", lambda reach: Reach(embeddings="a-model-name")),
    ("name=", lambda reach: reach.add(pay, name=5)),
    ("name='charge'", lambda reach: reach.tool("charge")),
    ("add_target()", lambda reach: reach.add_target(None, protocol="rest")),
    ("only=", lambda reach: reach.get_tools(only=[pay])),
    ("only=", lambda reach: reach.middleware(only=pay)),
    ("messages_key=", lambda reach: reach.node(messages_key=None)),
    ("key=", lambda reach: reach.call("pay", key=["order_id"])),
    ("key=", lambda reach: reach.call("pay", key=True)),
    ("config=", lambda reach: reach.call("pay", config="thread-1")),
    ("search()", lambda reach: reach.search(None)),
    ("k=", lambda reach: reach.search("pay", "3")),
    ("caller=", lambda reach: reach.search("pay", caller="alice")),
    ("disable()", lambda reach: reach.disable(None)),
    ("limit=", lambda reach: reach.log(limit="5")),
    ("since=", lambda reach: reach.log(since="yesterday")),
    ("caller=", lambda reach: reach.log(caller=Caller("alice"))),
    ("reach=", lambda reach: ReachToolkit(reach=None).get_tools()),
    ("id=", lambda reach: Caller(object())),
    ("tenant=", lambda reach: Caller("alice", tenant={"id": 1})),
    ("scopes=", lambda reach: Caller("alice", scopes=5)),
    ("values=", lambda reach: Caller("alice", values="token")),
]


@pytest.mark.parametrize(("named", "mistake"), MISTAKES)
def test_the_parameter_is_named(reach, named, mistake):
    with pytest.raises(ConfigError, match=re.escape(named)):
        mistake(reach)


@pytest.mark.parametrize("name", [None, ["pay"], pay])
def test_what_is_no_name_is_an_unknown_tool(reach, name):
    assert reach.call(name).error.kind == "unknown_tool"


def test_a_policy_under_a_misspelt_name_stops_a_call_that_it_was_meant_to_guard():
    reach = Reach(pay, policies={"pya": {"approval": True}}, store="memory://")
    with pytest.raises(ConfigError, match="Did you mean 'pay'"):
        reach.call("pay")
    with pytest.raises(ConfigError, match="Did you mean 'pay'"):
        reach.run([{"id": "a", "tool": "pay"}])


def test_none_stands_for_nothing():
    assert Reach(None).specs() == []
    assert Caller(uuid.uuid4(), scopes=None, tenant=7).scopes == frozenset()


@pytest.mark.parametrize(("given", "seconds"), [("2", 2), ("Wed, 21 Oct", None), (float("nan"), None), (-1, None)])
def test_retry_after_may_be_a_header_as_it_came(given, seconds):
    assert ToolFailure("rate_limited", "Slow down.", retry_after=given).retry_after == seconds


def test_a_copy_shares_the_record_of_writes(reach):
    first = reach.call("pay", key="7")
    assert copy.deepcopy(reach).call("pay", key="7").write_id == first.write_id


def test_pickling_says_what_to_do(reach):
    for thing in (reach, reach.get_tools(), reach.middleware(), reach.node()):
        with pytest.raises(TypeError, match="Build one in each process"):
            pickle.dumps(thing)
