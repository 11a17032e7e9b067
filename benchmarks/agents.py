"""A retriever, a graph and an A2A agent through `Reach`, each beside its bare library. The goal is 1 ms more at most.

A write is also claimed in the ledger, so both stores are timed: SQLite waits for the disk.
The A2A server runs in a process of its own.
"""

import asyncio
import multiprocessing
import tempfile
import uuid
from functools import partial

from a2a import types
from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore

from benchmarks.beside import one_call
from langchain_reach import Reach
from langchain_reach.testing import ScriptedModel
from tests.support.a2a_server import A2aServer

REPORT = "Sales of tea rose in May. " * 300


def serve(pipe):
    with A2aServer() as server:
        pipe.send(server.url)
        pipe.recv()


async def in_process(reach):
    texts = [f"Passage {number}. {REPORT[:500]}" for number in range(100)]
    retriever = InMemoryVectorStore.from_texts(texts, DeterministicFakeEmbedding(size=64)).as_retriever()
    reach.add(retriever, name="search")
    await one_call(
        "retriever, async", partial(retriever.ainvoke, "tea"), partial(reach.acall, "search", {"query": "tea"})
    )
    await one_call("retriever, sync", partial(retriever.invoke, "tea"), partial(reach.call, "search", {"query": "tea"}))
    graph, given = create_agent(ScriptedModel(lambda _: "Done.")), {"messages": [("user", "go")]}
    for effect in ("read", "write"):
        reach.add(graph, name=effect, effect=effect)
        call = (effect, {"task": "go"})
        await one_call(f"graph, {effect}, async", partial(graph.ainvoke, given), partial(reach.acall, *call))
        await one_call(f"graph, {effect}, sync", partial(graph.invoke, given), partial(reach.call, *call))


async def over_a2a(reach, url):
    from a2a.client import ClientConfig, create_client

    client = await create_client(url, ClientConfig(streaming=False))

    async def bare(skill, text):
        parts = [types.Part(text=text)]
        message = types.Message(message_id=uuid.uuid4().hex, role=types.Role.ROLE_USER, parts=parts)
        message.metadata.update({"reach": {"intent": skill}})
        return [event async for event in client.send_message(types.SendMessageRequest(message=message))]

    for effect in ("read", "write"):
        reach.add_target(effect, protocol="agent", endpoint=url, prefix=f"{effect}_", effect=effect)
        for case, skill, text in (("message", "say", "go"), ("task", "echo", "go"), ("8 kB task", "echo", REPORT)):
            ours = partial(reach.acall, f"{effect}_{skill}", {"task": text})
            await one_call(f"A2A, {case}, {effect}", partial(bare, skill, text), ours)
    await client.close()


async def main(url):
    with tempfile.TemporaryDirectory() as folder:
        for store in ("memory://", f"sqlite:///{folder}/reach.db"):
            print(store.partition(":")[0])
            async with Reach(store=store) as reach:
                await in_process(reach)
                await over_a2a(reach, url)


if __name__ == "__main__":
    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(there,), daemon=True)
    process.start()
    try:
        asyncio.run(main(here.recv()))
    finally:
        here.send("stop")
        process.join()
