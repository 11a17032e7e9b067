"""A plan that fails its check names the cause, and none of it runs."""

import pytest

from langchain_reach import PlanError
from tests.support.plans import Desk, step

FIELDS = {"sku": {"type": "string"}, "parcels": {"type": "array", "items": {"properties": {"id": {}}}}}
ORDER = step("order", "get_order", order_id="7")


@pytest.fixture
def desk():
    with Desk(
        get_order={"output_schema": {"type": "object", "properties": FIELDS}}, release={"scopes": "admin"}
    ) as made:
        yield made


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (step("x", "get_stok", sku="K"), "Did you mean 'get_stock'"),
        (step("x", "reach_call", name="pay"), "no tool 'reach_call'"),
        (step("x", "release", hold_id="K"), "scope admin"),
        (step("x", "pay", account="{{order.sku}}", cents="lots"), "cents"),
        (step("x", "pay", account="{{order.sku}}"), "cents"),
        (step("x", "get_stock", sku="K", skew="{{order.sku}}"), "no argument 'skew'"),
        (step("x", "get_stock", sku="{{ordr.sku}}"), "no step 'ordr'"),
        (step("x", "get_stock", sku="{{order.product}}"), "only sku, parcels"),
        (step("x", "get_stock", sku="{{order.parcels.id}}"), "use for_each"),
        (step("x", "get_stock", sku="{{item.code}}") | {"for_each": "{{order.parcels}}"}, "only id"),
        (step("x", "get_stock", sku="{{item}}") | {"for_each": "{{order.sku}}"}, "needs a list"),
        (step("x", "get_stock", sku="{{item}}") | {"for_each": ["K"] * 1_001}, "for_each_items"),
        (step("x", "get_stock", sku="{{item}}"), "only a step with for_each"),
        (step("x", "get_stock", sku="{{x.sku}}"), "x -> x"),
        (step("x", "get_stock", sku="K") | {"when": {"left": "order.n", "op": "<", "right": 1}}, "cannot be decided"),
        (step("x", "get_stock", sku="K") | {"when": {"left": 1, "op": "~", "right": 1}}, "op"),
        (step("x", "get_stock", sku="K") | {"after": "order"}, "after"),
        (ORDER, "2 steps have the id"),
        ({"id": "x", "judge": "Why?"}, "judgement"),
        ({"id": "x", "judge": ""}, "judgement"),
        ("get_stock", "steps"),
    ],
)
def test_a_bad_step_stops_the_whole_plan(desk, bad, cause):
    with pytest.raises(PlanError, match=cause):
        desk.reach.run([step("first", "notify", text="x"), ORDER, bad])
    assert desk.calls == []


@pytest.mark.parametrize(("bad", "cause"), [(None, "NoneType"), ({}, "steps"), ([ORDER] * 101, "plan_steps")])
def test_what_is_no_plan_is_refused(desk, bad, cause):
    with pytest.raises(PlanError, match=cause):
        desk.reach.run(bad)


def test_a_step_listed_before_its_input_waits_and_writes_keep_their_order(desk):
    steps = [step("a", "get_stock", sku="{{c.hold_id}}"), step("b", "notify", text="b"), step("c", "hold", seat="1A")]
    assert desk.reach.run(steps).ok
    assert desk.names == ["notify", "hold", "get_stock"]
