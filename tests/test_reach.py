"""The facade, from every place that people call it."""

import asyncio
import copy
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import langchain_reach
from langchain_reach import Caller, ConfigError, Reach, ReachError, ReachToolkit, ToolFailure

FILE = """
defaults: {timeout: 10, scopes: [shop]}
targets:
  shop:
    protocol: rest
    endpoint: ${SHOP_URL}
    retries: 1
    tools:
      get_order:
        description: Look up an order.
        request: GET /orders/{order_id}
        args: {order_id: string, "lang?": {enum: [en, no]}}
        timeout: 90
      refund: {request: POST /refunds, args: {cents: integer}, scopes: [refund], approval: true}
environments:
  dev: {targets: {shop: {retries: 0}}}
"""


@pytest.fixture
def path(service, monkeypatch):
    monkeypatch.setenv("SHOP_URL", service.url)
    service.on("GET /orders/7", {"id": "7"})
    Path("reach.yaml").write_text(FILE)
    return Path("reach.yaml")


def script(code):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=50,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_every_public_name_exists():
    assert all(getattr(langchain_reach, name).__name__ == name for name in langchain_reach.__all__)
    assert {"Reach", "Caller", "Result", "ToolFailure", "ToolSpec", "Connector", "ReachToolkit"} <= {
        *dir(langchain_reach)
    }
    assert issubclass(ConfigError, ReachError)


def test_the_nearest_policy_wins_and_scopes_add_up(path):
    reach = Reach.from_config(path, env="dev", policies={"get_*": {"max_chars": 500}}, defaults={"scopes": ["staff"]})
    order, refund = reach.specs()
    assert (order.policy.timeout, order.policy.deadline, order.policy.retries, order.policy.max_chars) == (
        90,
        90,
        0,
        500,
    )
    assert (refund.policy.timeout, refund.policy.deadline, refund.policy.scopes) == (
        10,
        60,
        ("shop", "staff", "refund"),
    )
    assert (order.effect, refund.effect) == ("read", "write")


def test_defaults_do_not_turn_a_post_into_a_read(path):
    assert Reach.from_config(path, defaults={"effect": "read"}).specs()[1].effect == "write"


def test_describe_gives_one_line_a_tool(path):
    assert Reach.from_config(path).describe().splitlines() == [
        "get_order(order_id: string, lang?: en|no) Look up an order.",
        "refund(cents: integer) [write] [approval] POST /refunds",
    ]


def test_the_toolkit_and_only_and_caller_choose_tools(path):
    reach = Reach.from_config(path)

    def names(**options):
        found = [tool.name for tool in reach.get_tools(**options)]
        assert [tool.name for tool in ReachToolkit(reach=reach, **options).get_tools()] == found
        return found

    assert names() == names(only="shop") == ["get_order", "refund", "reach_read"]
    assert names(only=["get_*"]) == names(caller=Caller("u", ["shop"])) == ["get_order", "reach_read"]
    assert names(only=[]) == []


def test_a_result_tells_what_happened(path, service):
    with Reach.from_config(path) as reach:
        result = reach.call("get_order", {"order_id": "7"}, caller=Caller("u", "shop"))
        unknown = reach.call("order_get", caller=Caller("u", "shop"))
    assert (result.ok, result.unwrap(), result.attempts, result.source) == (True, {"id": "7"}, 1, "get_order")
    assert result.trace_id in service.requests[0].headers["traceparent"]
    with pytest.raises(ToolFailure, match=r"unknown_tool: .* Did you mean get_order\?"):
        unknown.unwrap()


def test_only_a_caller_object_counts_in_the_config(path, service):
    forged = {"configurable": {"reach_caller": {"id": "u", "scopes": ["shop"]}}}
    assert "denied" in Reach.from_config(path).get_tools()[0].invoke({"order_id": "7"}, forged)
    assert service.requests == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("timeout: 90", "timout: 90", r"reach.yaml: targets.shop.tools.get_order.timout: .*Did you mean 'timeout'"),
        ("SHOP_URL", "SHOP_URI", "SHOP_URI"),
        ("protocol: rest", "protocol: REST", "Did you mean 'rest'"),
        ("cents: integer", "cents: integr", "Did you mean 'integer'"),
        ("cents: integer", "cents: {type: whole}", r"tools.refund.args"),
        ("approval: true", "cache: 5", "cache: applies only to reads"),
        ("approval: true", "key: [cent]", "Did you mean 'cents'"),
        ("approval: true", "bind: {user: '{{user.id}}'}", "must start with caller"),
        ("approval: true", "rate_limit: often", "100/minute"),
        ("timeout: 90", "fallback: refund", "a read never falls back to a write"),
        ("timeout: 90", "fallback: get_orders", "no tool named 'get_orders'"),
        ("timeout: 90", "select: 'a[['", "not a JMESPath expression"),
        ("defaults:", "policies: {refnud: {approval: true}}\ndefaults:", "Did you mean 'refund'"),
    ],
)
def test_a_mistake_in_the_file_is_named(path, old, new, message):
    path.write_text(FILE.replace(old, new))
    with pytest.raises(ConfigError, match=message):
        Reach.from_config(path).get_tools()


@pytest.mark.parametrize("word", ["yes", "'true'", "on", "${ASK:-True}"])
def test_every_way_to_write_yes_asks_for_approval(path, word):
    path.write_text(FILE.replace("approval: true", f'approval: "{word}"' if "$" in word else f"approval: {word}"))
    result = Reach.from_config(path).call("refund", {"cents": 1}, caller=Caller("u", "shop refund"))
    assert result.error.kind == "needs_approval"


def test_two_targets_with_one_tool_name_are_refused(path):
    reach = Reach.from_config(path)
    with pytest.raises(ConfigError, match="already a tool named 'refund'"):
        reach.add_target(
            "bank", protocol="rest", endpoint="http://127.0.0.1:1", tools={"refund": {"request": "POST /"}}
        )
    assert [spec.target for spec in reach.specs()] == ["shop", "shop"]


def test_it_works_from_threads_loops_and_itself(path):
    with Reach.from_config(path) as reach:
        caller = Caller("u", "shop")

        def read(_=None):
            return reach.call("get_order", {"order_id": "7"}, caller=caller).unwrap()

        async def sync_call_in_a_loop():
            return read()

        reach.add(sync_call_in_a_loop, effect="read")
        with ThreadPoolExecutor(8) as pool:
            values = list(pool.map(read, range(40)))
        values += [asyncio.run(sync_call_in_a_loop()), reach.call("sync_call_in_a_loop", caller=caller).unwrap()]
    assert values == [{"id": "7"}] * 42


def test_a_copied_tool_shares_the_ledger():
    reach = Reach(defaults={"effect": "write"})
    reach.add(lambda: 1 / 0, name="pay")
    assert "outcome_unknown" in copy.deepcopy(reach.get_tools()[0]).invoke({})
    assert len(reach.unsettled()) == 1


def test_a_script_that_never_closes_exits_quietly_even_with_a_hung_function_and_forks(path):
    assert script("""
        import asyncio, os, time
        from langchain_reach import Caller, Reach

        reach = Reach.from_config("reach.yaml")
        read = dict(name="get_order", args={"order_id": "7"}, caller=Caller("u", "shop"))
        reach.add(lambda: time.sleep(600), name="hang", timeout=0.1)
        reach.add(lambda n: n, name="add")
        print(reach.call(**read).ok, *(asyncio.run(reach.acall(**read)).ok for _ in range(2)), flush=True)
        print(reach.call("hang", caller=read["caller"]).error.kind, flush=True)
        if (child := os.fork()) == 0:
            os._exit(0 if reach.call(**read).ok and reach.call("add", {"n": 1}, caller=read["caller"]).ok else 1)
        print(os.waitpid(child, 0)[1], reach.call(**read).ok)
    """) == ["True", "True", "True", "outcome_unknown", "0", "True"]
    assert [write.tool for write in Reach.from_config(path).unsettled()] == ["hang"]


def test_importing_the_facade_leaves_heavy_libraries_alone():
    heavy = "langgraph langchain langchain_openai aiohttp fastapi typer redis sqlalchemy zeep mcp"
    code = f"import sys; from langchain_reach import Reach; print(*[m for m in {heavy.split()} if m in sys.modules])"
    assert script(code) == []


def test_a_policy_under_a_targets_name_is_shared_by_its_tools(service):
    service.on("GET *", {})
    with Reach(policies={"shop": {"rate_limit": "1/hour"}}) as reach:
        tools = {name: {"request": "GET /"} for name in "ab"}
        reach.add_target("shop", protocol="rest", endpoint=service.url, tools=tools)
        assert reach.call("a").ok
        assert reach.call("b").error.kind == "rate_limited"


def test_a_glob_in_policies_names_tools_and_never_their_target():
    reach = Reach(policies={"f*": {"effect": "read"}})
    reach.add(lambda: 1, name="pay")
    assert reach.specs()[0].effect == "write"


def test_the_smallest_preview_keeps_its_note():
    reach = Reach(defaults={"max_chars": 200})
    reach.add(lambda: list(range(500)), name="pay")
    text = [reach.call("pay", key="k").text for _ in range(2)][1]
    assert "already been done" in text
    assert len(text) <= 200


def test_add_target_fills_placeholders_as_a_file_does(service, monkeypatch):
    monkeypatch.setenv("SHOP_URL", service.on("GET /", "fine").url)
    with Reach() as reach:
        reach.add_target("shop", protocol="rest", endpoint="${SHOP_URL}", tools={"ping": {"request": "GET /"}})
        assert reach.call("ping").value == "fine"
        with pytest.raises(ConfigError, match="BANK_URL"):
            reach.add_target("bank", protocol="rest", endpoint="${BANK_URL}")


def test_a_result_says_when_it_is_not_real():
    reach = Reach(policies={"pay": {"mock": "paid"}})
    for name in ("pay", "ship"):
        reach.add(lambda: 1, name=name)
    assert [reach.call(name).pretence for name in ("pay", "ship")] == ["mock", None]
    assert "pretence='mock'" in repr(reach.call("pay"))
