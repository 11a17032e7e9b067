"""Tool search beside LangChain's: recall at 5 on the Berkeley Function Calling Leaderboard's tools, and speed.

Run `python -m benchmarks.search` with REACH_TEST_DATA set. `--model` adds all-MiniLM-L6-v2, which needs numpy,
onnxruntime, tokenizers 1.x and huggingface_hub. The queries are halved by their tool; weights were chosen on one half.
"""

import json
import os
import sys
import time
import warnings
import zlib
from functools import cache
from pathlib import Path
from statistics import median

from langchain.agents.middleware.tool_search import BM25ToolRetriever, EmbeddingToolRetriever
from langchain_core.embeddings import Embeddings
from langchain_core.tools import StructuredTool

from langchain_reach.core.policy import Policy
from langchain_reach.core.spec import ToolSpec
from langchain_reach.search.index import Index


class MiniLM(Embeddings):
    """Remembers its vectors, so that timings hold the search and not the model."""

    def __init__(self):
        import numpy
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        repository = "Xenova/all-MiniLM-L6-v2"
        tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
        tokenizer.padding = None
        encode = tokenizer.compile().encode
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(hf_hub_download(repository, "onnx/model.onnx"), options)

        @cache
        def embed(text):
            ids = numpy.array([encode(text).ids])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            return session.run(None, inputs)[0][0].mean(axis=0).tolist()

        self._embed = embed

    def embed_query(self, text):
        return self._embed(text)

    def embed_documents(self, texts):
        return [self._embed(text) for text in texts]


def read(name):
    with Path(os.environ["REACH_TEST_DATA"], "bfcl", name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def halves(queries):
    return {
        half: [query for query in queries if zlib.crc32(query["tool"].encode()) % 2 == parity]
        for parity, half in enumerate(["tuning", "held out"])
    }


def specs(tools):
    policy = Policy()
    return [ToolSpec(t["name"], t["name"], t["description"], t["name"], "read", t["parameters"], policy) for t in tools]


def reach(tools, model):
    index = Index(specs(tools), model)
    return lambda query: [spec.name for spec in index.search(query, 5, lambda spec: True)]


def langchain(tools, model):
    stock = [StructuredTool(name=t["name"], description=t["description"], args_schema=t["parameters"]) for t in tools]
    with warnings.catch_warnings(action="ignore"):
        retriever = EmbeddingToolRetriever(model) if model else BM25ToolRetriever()
    return lambda query: [hit.tool.name for hit in retriever.retrieve(query, stock, None)]


def recall(search, queries):
    return sum(query["tool"] in search(query["query"]) for query in queries) / len(queries)


def compare_recall(tools, queries, model):
    for side in (reach, langchain):
        search = cache(side(tools, model))
        parts = halves(queries) | {"all": queries}
        figures = ", ".join(f"{name} {recall(search, part):.3f} (n={len(part)})" for name, part in parts.items())
        print(f"  recall at 5, {side.__name__}: {figures}")


def compare_speed(tools, queries, model):
    searches, builds, times = [], [], ([], [])
    for side in (reach, langchain):
        start = time.perf_counter()
        searches.append(side(tools, model))
        searches[-1]("warm up")
        builds.append(time.perf_counter() - start)
    for query in queries:
        for search, taken in zip(searches, times, strict=True):
            start = time.perf_counter()
            search(query["query"])
            taken.append(time.perf_counter() - start)
    ours, theirs = (median(taken) * 1000 for taken in times)
    print(
        f"  {len(tools):,} tools: {ours:.3f} ms a search against {theirs:.2f} ms, {theirs / ours:.1f}x;"
        f" built in {builds[0]:.2f} s against {builds[1]:.2f} s"
    )


def main():
    tools, queries = read("tools.jsonl"), read("queries.jsonl")
    many = [tools[n % len(tools)] | {"name": f"{tools[n % len(tools)]['name']}_{n}"} for n in range(10_000)]
    model = MiniLM() if "--model" in sys.argv else None
    print("With all-MiniLM-L6-v2" if model else "With no model")
    compare_recall(tools, queries, model)
    for catalogue in [tools] if model else [tools, many]:
        compare_speed(catalogue, queries[::10], model)


if __name__ == "__main__":
    main()
