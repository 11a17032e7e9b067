"""The team on `ChatOpenAI`, against a loopback server that speaks OpenAI's protocol."""

import json

import pytest

from langchain_reach import ConfigError, create_team
from langchain_reach.schemas.validation import Validator
from langchain_reach.team.models import chat_model
from langchain_reach.team.schemas import plan_schema
from tests.support.plans import Desk, ask, plan, step
from tests.support.service import Response

LOOK_UP = json.dumps(plan(step("s1", "get_order", order_id="7")))
CALL = {"id": "c", "type": "function", "function": {"name": "Plan", "arguments": LOOK_UP}}
ROUTE = "POST /v1/chat/completions"


def completion(content=None, finish="stop", **more):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **more}}
    return {"id": "r", "object": "chat.completion", "created": 0, "model": "local", "choices": [choice]}


@pytest.fixture
def desk(service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.delenv("OPENAI_API_BASE", raising=False)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{service.url}/v1")
    with Desk() as made:
        yield made


def answer_of(desk, **options):
    return create_team("local", desk.reach, reviewer=False, **options).invoke(ask("Order 7?"))["messages"][-1].text


def test_a_model_name_is_asked_with_a_json_schema_and_a_cut_off_plan_is_asked_for_again(desk, service):
    cut = completion(json.dumps(plan(step("s1", "pay", account="A", cents=1))), "length")
    service.on(ROUTE, cut, completion(LOOK_UP), completion("Shipped."))
    assert answer_of(desk) == "Shipped."
    assert desk.names == ["get_order"]
    assert service.requests[0].json["response_format"]["json_schema"]["name"] == "Plan"


def test_a_server_that_refuses_the_schema_is_asked_with_a_tool(desk, service):
    refusal = Response(400, {"error": {"message": "response_format is not supported"}})
    service.on(ROUTE, refusal, completion(tool_calls=[CALL]), completion("Shipped."))
    assert answer_of(desk) == "Shipped."
    assert service.requests[1].json["tools"][0]["function"]["name"] == "Plan"


def test_the_method_can_be_chosen(desk, service):
    service.on(ROUTE, completion(tool_calls=[CALL]), completion("Shipped."))
    assert answer_of(desk, structured_output="function_calling") == "Shipped."
    assert "response_format" not in service.requests[0].json


def test_a_hosted_model_is_asked_with_a_tool(desk, service):
    service.on(ROUTE, completion(tool_calls=[CALL]), completion("Shipped."))
    create_team("gpt-4.1-mini", desk.reach, reviewer=False).invoke(ask("Order 7?"))
    assert service.requests[0].json["tools"][0]["function"]["name"] == "Plan"


def test_a_model_name_with_no_key_is_a_clear_error(desk, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(ConfigError, match="OPENAI_API_KEY"):
        answer_of(desk)


@pytest.mark.parametrize(
    ("one", "allowed"),
    [
        (step("s2", "pay", account="A", cents=5), True),
        (step("s2", "pay", account="{{item.id}}", cents="{{s1.rows.0.cents}}") | {"for_each": "{{s1.rows}}"}, True),
        (step("s2", "pay", account="A", cents="lots"), False),
        (step("s2", "pay", account="A"), False),
        (step("s2", "get_stock", sku="K", cents=5), False),
        (step("s2", "steal", account="A", cents=5), False),
        (step("step #2", "get_stock", sku="K"), False),
    ],
)
def test_constrained_decoding_can_name_only_real_tools_and_their_arguments(desk, one, allowed):
    schema = plan_schema(desk.reach.specs(), search=False, constrained=True)
    assert Validator(schema).accepts(plan(one)) is allowed


@pytest.mark.parametrize(("method", "shown"), [("json_schema", True), ("function_calling", False)])
def test_worked_plans_are_shown_only_under_constrained_decoding(desk, service, method, shown):
    service.on(ROUTE, completion(LOOK_UP), completion("Shipped."))
    answer_of(desk, structured_output=method)
    messages = service.requests[0].json["messages"]
    assert (len(messages) > 2, messages[-1]["content"]) == (shown, "Order 7?")


def test_an_identifier_copied_from_a_worked_plan_is_never_sent(desk, service):
    copied = json.dumps(plan(step("s1", "release", hold_id="L78")))
    service.on(ROUTE, completion(copied), completion(LOOK_UP), completion("Shipped."))
    assert (answer_of(desk), desk.names) == ("Shipped.", ["get_order"])


@pytest.mark.parametrize(("url", "temperature"), [("http://127.0.0.1:1/v1", 0), ("https://api.openai.com/v1", None)])
def test_a_model_given_by_name_plans_without_chance_unless_it_might_refuse_that(monkeypatch, url, temperature):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert chat_model("never-heard-of").temperature == temperature
