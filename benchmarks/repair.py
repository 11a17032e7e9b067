"""How many damaged BFCL calls come back exactly, and what checking a valid call costs.

Run as `python -m benchmarks.repair`, with `REACH_TEST_DATA` naming the folder that holds `bfcl/`.
"""

import json
import os
import random
import re
import statistics
import time
from collections import Counter
from copy import deepcopy
from datetime import date
from pathlib import Path

from pydantic import create_model

from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.limits import Limits
from langchain_reach.schemas.arguments import Arguments

OUTCOMES = ("exact", "refused", "wrong", "still valid")


def gold_calls(folder):
    tools, queries = (
        [json.loads(line) for line in Path(folder, name).read_text(encoding="utf-8").splitlines()]
        for name in ("tools.jsonl", "queries.jsonl")
    )
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    return [(schemas[query["tool"]], query["arguments"]) for query in queries]


def places(schema, value, path=()):
    yield path, schema, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from places(schema.get("properties", {}).get(key, {}), item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from places(schema.get("items", {}), item, (*path, index))


def replaced(value, path, new):
    if not path:
        return new
    copy = deepcopy(value)
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


def other_case(text, rng):
    return rng.choice(sorted({text.upper(), text.lower(), text.title(), text.swapcase()} - {text}) or [text])


def damage_at(schema, value, rng):
    if isinstance(value, dict | list):
        yield "JSON in a string", json.dumps(value)
    if isinstance(value, bool):
        yield "boolean as text", rng.choice([str(value), json.dumps(value)])
    elif isinstance(value, int | float):
        yield "number as text", str(value)
    elif isinstance(value, list) and len(value) == 1:
        yield "lone value for a list", value[0]
    elif isinstance(value, dict):
        for key in value:
            if (new := other_case(key, rng)) not in value:
                yield "name in another case", {new if k == key else k: v for k, v in value.items()}
        for key in schema.get("properties", {}):
            if key not in value:
                yield "null for an optional", {**value, key: None}
    elif isinstance(value, str):
        if re.fullmatch(r"0|[1-9][0-9]*", value):
            yield "integer for a string", int(value)
        if "enum" in schema and (new := other_case(value, rng)) != value:
            yield "enum in another case", new
        if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            yield "date spelling", date.fromisoformat(value).strftime(rng.choice(["%Y/%m/%d", "%B %d, %Y", "%d %b %Y"]))


def damaged(schema, gold, rng):
    """Each kind of damage at every place where it can be done, one at a time."""
    for path, inner, value in places(schema, gold):
        for kind, new in damage_at(inner, value, rng):
            yield kind, schema, replaced(gold, path, new)
            if kind == "date spelling":  # BFCL's dates are plain strings, so this is tried with the format added too
                dated = deepcopy(schema)
                next(each for where, each, _ in places(dated, gold) if where == path)["format"] = "date"
                yield "date, format added", dated, replaced(gold, path, new)
    text = json.dumps(gold, indent=1)
    yield "code fence", schema, f"```{rng.choice(['json', ''])}\n{text}\n```"
    if gold:
        yield "trailing comma", schema, re.sub(r"(\n *[\]}])", r",\1", text)
        yield "single quotes", schema, repr(gold)


def outcome(schema, gold, broken):
    """`still valid` is damage that the schema cannot see: the call passes unchanged, as any valid call must."""
    try:
        args, repairs = Arguments(schema, Limits()).check(broken)
    except ToolFailure:
        return "refused"
    if json.dumps(args, sort_keys=True) == json.dumps(gold, sort_keys=True):
        return "exact"
    return "still valid" if not repairs and args == broken else "wrong"


def tally(calls, seed=0):
    rng, counts = random.Random(seed), {}
    for schema, gold in calls:
        for kind, its_schema, broken in damaged(schema, gold, rng):
            counts.setdefault(kind, Counter())[outcome(its_schema, gold, broken)] += 1
    return counts


def microseconds(checks):
    start = time.perf_counter()
    for check, args in checks:
        check(args)
    return (time.perf_counter() - start) / len(checks) * 1e6


def pydantic_check(schema):
    """What `@tool` does with a call: validate it into a model, and dump that."""
    types = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}
    fields = {f"f_{name}": (types.get(each.get("type"), object), None) for name, each in schema["properties"].items()}
    model = create_model("Args", __config__={"alias_generator": lambda name: name[2:]}, **fields)
    return lambda args: model.model_validate(args).model_dump()


def main():
    calls = gold_calls(Path(os.environ["REACH_TEST_DATA"], "bfcl"))
    counts = tally(calls)
    total = sum(counts.values(), Counter())
    print(f"{'':24}" + "".join(f"{name:>12}" for name in OUTCOMES))
    for kind, count in [*sorted(counts.items()), ("all", total)]:
        print(f"{kind:24}" + "".join(f"{count[name]:12}" for name in OUTCOMES))
    print(f"exact: {total['exact'] / (total.total() - total['still valid']):.2%} of the damage that the schema can see")
    print(f"exact: {total['exact'] / total.total():.2%} of all damage")
    ours = [(Arguments(schema, Limits()).check, gold) for schema, gold in calls]
    peer = [(pydantic_check(schema), gold) for schema, gold in calls]
    rounds = [(microseconds(ours), microseconds(peer)) for _ in range(51)]
    mine, theirs = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"a valid call: {mine:.1f} µs; pydantic, top-level types only: {theirs:.1f} µs; {theirs / mine:.2f}x")


if __name__ == "__main__":
    main()
