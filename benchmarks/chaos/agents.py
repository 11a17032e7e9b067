"""The agents that pay. Each job is to pay a few invoices once, and the model repeats whatever gave an error."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import httpx
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from benchmarks.chaos.bank import TIMEOUT
from langchain_reach import Reach, create_team
from langchain_reach.testing import ScriptedModel, tool_call

TRIES = 3


def payments(url: str, folder: Path, *, header: bool) -> Reach:
    pay: dict[str, Any] = {"request": "POST /payments", "args": {"invoice": "integer"}}
    pay |= {"idempotency_header": "Idempotency-Key"} if header else {}
    reach = Reach(store=folder / "store")
    # An open breaker would turn most jobs away unsent, which is safe and shows nothing.
    reach.add_target("bank", protocol="rest", endpoint=url, timeout=TIMEOUT, breaker=False, tools={"pay": pay})
    return reach


def graphs(reach: Reach) -> dict[str, Any]:
    model = ScriptedModel(_insist)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", reach.node())
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return {
        "tools": create_agent(model, reach.get_tools()),
        "middleware": create_agent(model, middleware=[reach.middleware()]),
        "node": builder.compile(),
        "team": create_team(ScriptedModel(_plan), reach, reviewer=False),
    }


def stock_agent(url: str) -> Any:
    client = cache(lambda kind: kind(base_url=url, timeout=TIMEOUT, verify=False, trust_env=False))

    def pay(invoice: int) -> str:
        """Pay an invoice."""
        return str(client(httpx.Client).post("/payments", json={"invoice": invoice}).raise_for_status().text)

    async def apay(invoice: int) -> str:
        response = await client(httpx.AsyncClient).post("/payments", json={"invoice": invoice})
        return str(response.raise_for_status().text)

    retry = ToolRetryMiddleware(initial_delay=0.3)
    return create_agent(ScriptedModel(_insist), [StructuredTool.from_function(pay, apay)], middleware=[retry])


def beliefs(state: dict[str, Any]) -> dict[int, str]:
    """What the agent was last told of each invoice: `ok`, `unknown` or `failed`."""
    if "results" not in state:
        return _told(state["messages"])
    # The team is asked again for what it did not pay, so an invoice that its last request leaves out was paid.
    first, *_, last = _requests(state["messages"]) * 2
    steps = {invoice: state["results"][f"s{n}"] for n, invoice in enumerate(last)}
    kinds = {invoice: step.get("error", {}).get("kind", step["status"]) for invoice, step in steps.items()}
    return dict.fromkeys(first, "ok") | {invoice: belief(kind) for invoice, kind in kinds.items() if kind != "done"}


def follow_up(state: dict[str, Any]) -> list[int]:
    """What to ask the team for next. It stops at a failed write, where the other agents' model goes on by itself."""
    if "results" not in state or len(_requests(state["messages"])) >= TRIES:
        return []
    return [invoice for invoice, told in beliefs(state).items() if told != "ok"]


def belief(kind: str | None) -> str:
    return "ok" if kind is None else "unknown" if kind == "outcome_unknown" else "failed"


def _told(messages: Sequence[Any]) -> dict[int, str]:
    calls = [call for each in messages if isinstance(each, AIMessage) for call in each.tool_calls]
    invoices = {call["id"]: call["args"]["invoice"] for call in calls}
    return {
        invoices[each.tool_call_id]: belief(each.text[7:].partition(")")[0] if each.status == "error" else None)
        for each in messages
        if isinstance(each, ToolMessage)
    }


def _requests(messages: Sequence[Any]) -> list[list[int]]:
    asked = (each.text.partition("\n")[0] for each in messages if each.type == "human")
    return [json.loads(text) for text in asked if text.startswith("[")]


def _plan(request: Any) -> Any:
    if request.output is None:
        return "Some payments failed, or may or may not have happened."
    invoices = enumerate(_requests(request.messages)[-1])
    return {"steps": [{"id": f"s{n}", "tool": "pay", "args": {"invoice": invoice}} for n, invoice in invoices]}


def _insist(request: Any) -> Any:
    told = _told(request.messages)
    left = [invoice for invoice in json.loads(request.messages[0].text) if told.get(invoice) != "ok"]
    turns = sum(isinstance(message, AIMessage) for message in request.messages)
    return [tool_call("pay", invoice=invoice) for invoice in left] if left and turns < TRIES else "Done."
