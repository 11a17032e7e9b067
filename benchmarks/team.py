"""The team beside `create_agent` with parallel tool calls: model calls, input tokens and time.

Both get a scripted model of fixed latency that makes no mistake, so this measures structure, not plan quality.
Tokens are LangChain's approximate count, with tool definitions and output schemas.

    python -m benchmarks.team
"""

import asyncio
import statistics
import time

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import StructuredTool
from pydantic import BaseModel

from langchain_reach import Reach, create_team
from langchain_reach.testing import ScriptedModel, tool_call

MODEL_SECONDS, TOOL_SECONDS, REPEATS = 0.5, 0.02, 3
THINGS = ["order", "customer", "account", "contract", "invoice", "payment", "shipment", "parcel", "depot", "carrier"]
TASKS = [(1, 1), (1, 4), (2, 1), (4, 1), (6, 1), (6, 3), (8, 1), (10, 1)]  # dependent calls, and chains side by side
QUESTION = "Follow the orders A0, A1, A2 and A3 to the end. What is the status there?"
ANSWER = "It is active."


class Row(BaseModel):
    id: str
    next_id: str
    status: str
    created: str
    owner: str
    amount_cents: int
    note: str


def tool_for(thing):
    async def get(id: str) -> Row:
        await asyncio.sleep(TOOL_SECONDS)
        fields = {"status": "active", "created": "2024-02-01", "owner": "Northern region", "amount_cents": 4500}
        return Row(id=id, next_id=f"{id}x", note=f"The {thing} was checked and nothing is outstanding.", **fields)

    get.__name__, get.__doc__ = f"get_{thing}", f"Look up one {thing} by its id, with the id of what it leads to."
    return get


def agent_script(depth, width):
    def reply(request):
        level = sum(isinstance(message, AIMessage) for message in request.messages)
        ids = [f"A{chain}{'x' * level}" for chain in range(width)]
        return [tool_call(f"get_{THINGS[level]}", id=each) for each in ids] if level < depth else ANSWER

    return reply


def team_script(depth, width):
    steps = []
    for chain in range(width):
        for level in range(depth):
            given = f"{{{{s{len(steps)}.next_id}}}}" if level else f"A{chain}"
            steps.append({"id": f"s{len(steps) + 1}", "tool": f"get_{THINGS[level]}", "args": {"id": given}})
    return lambda request: {"Plan": {"steps": steps}, "Verdict": {"verdict": "accept"}}.get(request.output, ANSWER)


async def measure(graph, model):
    model.requests.clear()
    started = time.perf_counter()
    state = await graph.ainvoke({"messages": [("user", QUESTION)]})
    seconds = time.perf_counter() - started
    assert state["messages"][-1].text == ANSWER
    tokens = sum(count_tokens_approximately(each.messages, tools=each.tools) for each in model.requests)
    return len(model.requests), tokens, seconds


async def main():
    functions = [tool_for(thing) for thing in THINGS]
    stock = [StructuredTool.from_function(coroutine=each) for each in functions]
    variants = {
        "team": {},
        "team, reviewer=False": {"reviewer": False},
        "team, json_schema": {"structured_output": "json_schema"},
    }
    print(f"{len(THINGS)} tools; model {MODEL_SECONDS} s; tool {TOOL_SECONDS} s. In brackets: share of create_agent.")
    async with Reach(functions, defaults={"effect": "read"}, store="memory://") as reach:
        for depth, width in TASKS:
            model = ScriptedModel(agent_script(depth, width), latency=MODEL_SECONDS)
            sides = {"create_agent": (create_agent(model, stock), model)}
            for name, options in variants.items():
                model = ScriptedModel(team_script(depth, width), latency=MODEL_SECONDS)
                sides[name] = create_team(model, reach, **options), model
            # The sides mostly sleep, so they run at the same time, under the same noise.
            runs = [await asyncio.gather(*(measure(*side) for side in sides.values())) for _ in range(REPEATS)]
            medians = [[*map(statistics.median, zip(*side, strict=True))] for side in zip(*runs, strict=True)]
            print(f"\n{depth} deep, {width} wide")
            for name, (calls, tokens, seconds) in zip(sides, medians, strict=True):
                shares = [own / peer for own, peer in zip((calls, tokens, seconds), medians[0], strict=True)]
                print(
                    f"  {name:22} {calls:2} calls ({shares[0]:.2f}) {tokens:6} tokens ({shares[1]:.2f}) "
                    f"{seconds:5.2f} s ({shares[2]:.2f})"
                )


if __name__ == "__main__":
    asyncio.run(main())
