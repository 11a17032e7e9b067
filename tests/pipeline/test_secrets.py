"""No credential leaves the pipeline, wherever it turns up and wherever one looks."""

import logging
import pickle
from collections import deque
from pathlib import Path

import httpx
import httpx2
import pytest
import requests
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Send
from pydantic_core import to_json

from langchain_reach import Caller, Reach
from langchain_reach.core.secrets import MASK, Secrets
from langchain_reach.pipeline.events import NAMES
from langchain_reach.schemas.masking import map_text
from langchain_reach.testing import tool_call
from tests.support.service import Response
from tests.support.ways import answers
from tests.support.writes import GO, PAY, bank, on_thread, once_a_run

CANARY = "canary-7Q"
UNDECLARED = "canary-undeclared-8R"
CALLERS = "canary-of-the-caller"
MODES = ["values", "updates", "messages", "custom", "checkpoints", "tasks", "debug"]


class Witness(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def note(self, *args, **keywords):
        self.seen.append((args, keywords))

    on_tool_start = on_tool_end = on_tool_error = on_chain_start = on_chain_end = on_chain_error = note
    on_chat_model_start = note


@pytest.fixture
def leaky(service, monkeypatch):
    """A Reach whose every tool gives a credential away, and the calls to make."""
    monkeypatch.setenv("WEATHER_API_KEY", "canary-in-the-environment")

    def echo(status, padding=0):
        return lambda request: Response(status, {"message": request.headers["Authorization"], "x": "x" * padding})

    service.on(PAY, echo(500)).on("POST /fine", echo(200)).on("GET /busy", echo(429)).on("GET /big", echo(200, 20_000))
    service.on("GET /weather", Response(500))
    others = {"fine": {"request": "POST /fine"}, "busy": {"request": "GET /busy"}, "big": {"request": "GET /big"}}
    with bank(service.url, others=others, target={"auth": {"type": "bearer", "token": CANARY}}) as reach:
        for client in (httpx, httpx2, requests):
            url = f"{service.url}/weather?q=Oslo&appid={UNDECLARED}"
            get = client.get if client is requests else lambda url, client=client: client.get(url, verify=False)
            reach.add(tool(client.__name__, description="Ask.")(_asking(get, url)), effect="write")

        @reach.tool
        def from_environment():
            raise ValueError("canary-in-the-environment has expired")

        @reach.tool
        def from_caller(config: RunnableConfig):
            return f"Signed in with {config['configurable']['reach_caller'].values['token']}"

        @tool(response_format="content_and_artifact")
        def with_artifact():
            """Give an artifact."""
            return "made", {"sent": [CANARY.encode()], "error": ValueError(CANARY)}

        reach.add(with_artifact)
        yield reach, [(spec.name, {"to": "ann"} if spec.name == "pay" else {}) for spec in reach.specs()]


def _asking(get, url):
    return lambda: get(url).raise_for_status()


@pytest.fixture
def records(leaky, caplog):
    """Gives all that the Reach has logged, announced and stored."""
    reach, events = leaky[0], []
    caplog.set_level(logging.DEBUG, "langchain_reach")
    for name in NAMES:
        reach.on(name, events.append)

    def collect():
        files = [file.read_bytes() for file in Path(".reach").rglob("*") if file.is_file()]
        assert events and files and caplog.text
        return repr([caplog.text, events, reach.unsettled(), reach.health(probe=False), files])

    return collect


def test_no_credential_is_in_an_answer_a_callback_or_a_record(way, leaky, records):
    reach, calls = leaky
    witness, caller = Witness(), Caller("u", values={"token": CALLERS})
    told = [way.call(reach, name, args, caller=caller, callbacks=[witness]).text for name, args in calls]
    assert all(MASK in text or text == "made" for text in told), told
    assert "canary" not in repr([told, witness.seen]) + records()


async def test_no_credential_is_in_a_stream_or_a_checkpoint(graph_way, leaky, records):
    reach, calls = leaky
    saver, config = InMemorySaver(), on_thread(Caller("u", values={"token": CALLERS}))
    graph = graph_way.graph(reach, once_a_run(*(tool_call(*call) for call in calls)), saver)
    if graph_way.is_async:
        streamed = [part async for part in graph.astream(GO, config, stream_mode=MODES)]
        streamed += [event async for event in graph.astream_events(GO, config)]
    else:
        streamed = list(graph.stream(GO, config, stream_mode=MODES))
    assert len(answers(graph.get_state(config).values)) >= len(calls)
    assert "canary" not in repr([streamed, saver.storage, saver.writes, saver.blobs]) + records()
    # A server sends the stream on as data, which no `repr` shields.
    assert b"canary" not in b"".join(to_json(part, fallback=repr, bytes_mode="hex") for part in streamed)


def test_a_failure_holds_no_exception_that_holds_a_credential(leaky):
    error = leaky[0].call("httpx").error
    assert error.__cause__ is None and error.__context__ is None
    assert b"canary" not in pickle.dumps(error)


def test_a_bound_credential_is_masked():
    def look(api_key: str):
        return f"used {api_key}"

    with Reach([look], defaults={"bind": {"api_key": CANARY}}) as reach:
        assert reach.call("look").value == f"used {MASK}"


def test_a_credential_is_found_inside_commands_and_other_containers():
    value = [Command(goto=[Send("next", {"key": CANARY})]), deque([CANARY]), bytearray(CANARY.encode())]
    assert CANARY not in repr(map_text(value, lambda text: Secrets().clean(text, [CANARY])))
    assert CANARY in repr(value)


@pytest.mark.parametrize("variable", ["PWD", "OLDPWD", "SSH_AUTH_SOCK", "API_KEY_FILE"])
def test_a_path_in_the_environment_is_no_credential(variable):
    assert Secrets({variable: "/srv/reports"}).clean_error("No /srv/reports/q3") == "No /srv/reports/q3"


def test_a_callers_ordinary_values_stay_in_results():
    with Reach(defaults={"effect": "read"}) as reach:
        reach.add(lambda: "PLATFORM-12", name="look")
        assert reach.call("look", caller=Caller("u", values={"project_key": "PLATFORM"})).value == "PLATFORM-12"
