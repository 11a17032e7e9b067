"""The model is a loopback server that speaks OpenAI's protocol."""

import json

import pytest

from tests.support.service import Response, Service

ASK = ("ask", "--model", "m", "--caller", "ann", "--scope", "refund")


def saying(step, draft):
    def answer(request):
        form = request.json.get("response_format", {}).get("json_schema", {}).get("name")
        text = {"Plan": json.dumps({"steps": [{"id": "s1", **step}]}), "Verdict": '{"verdict": "accept"}'}.get(form)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text or draft}}
        return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}

    return answer


@pytest.fixture
def model(monkeypatch):
    with Service() as server:
        monkeypatch.delenv("OPENAI_API_BASE", raising=False)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "canary-model-key")
        yield server


@pytest.mark.parametrize(("typed", "code", "sent"), [("y\n", 0, 1), ("n\n", 1, 0), (None, 4, 0)])
def test_a_write_goes_out_only_if_a_person_agrees(cli, shop, model, typed, code, sent):
    shop.on("POST /refunds", {"paid": 500})
    model.on("POST /v1/chat/completions", saying({"tool": "refund", "args": {"cents": 500}}, "Paid 500."))
    result = cli(*ASK, "Refund 500 cents.", typed=typed)
    assert (result.exit_code, len(shop.requests)) == (code, sent)
    assert (result.stdout.startswith("Paid 500.\n")) == bool(sent)


def test_the_demo_takes_typed_questions_for_a_real_model(cli, model):
    model.on("POST /v1/chat/completions", saying({"tool": "get_stock", "args": {"sku": "KETTLE-1"}}, "There are 42."))
    result = cli("demo", "--model", "m", typed="Stock of KETTLE-1?\nAnd now?\n\n")
    assert (result.exit_code, result.stdout.count("answer There are 42."), result.stdout.count("retry")) == (0, 2, 2)


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "OPENAI_API_KEY"), (404, "no model 'm'"), (None, "cannot be reached")]
)
def test_trouble_with_the_model_is_named(cli, shop, model, status, cause):
    if status:
        model.on("POST /v1/*", Response(status, {"error": {"message": "canary-model-key"}}))
    else:
        model.stop()
    result = cli(*ASK, piped="Hello?")
    assert (result.exit_code, cause in result.stderr, "canary" in result.output) == (2, True, False)


def test_a_piped_question_that_is_not_utf_8_is_refused(cli, shop, model):
    result = cli(*ASK, piped="Café?".encode("latin-1"))
    assert (result.exit_code, "not UTF-8" in result.stderr, model.requests) == (2, True, [])
