"""Large results: how time and memory grow from 50,000 rows to ten times that, and JSON beside the json module.

Run `python -m benchmarks.previews`. Times are processor times; memory is the peak beyond the rows themselves.
"""

import json
import time
import tracemalloc
from decimal import Decimal
from functools import partial
from statistics import median

import jmespath

from langchain_reach.schemas.encoding import canonical, dumps, loads
from langchain_reach.schemas.expressions import evaluate
from langchain_reach.schemas.paging import page
from langchain_reach.schemas.preview import preview

WANTED = "data[?id==`41207`]"


def orders(count):
    rows = [
        {"id": n, "sku": f"K{n}", "city": ("Łódź", "東京", "Lima")[n % 3], "amount": n % 9973 / 100, "note": None}
        for n in range(count)
    ]
    return {"data": rows, "total": count}


def seconds(*jobs, rounds=3, repeat=1):
    """The median time of each job, taken in turns."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            start = time.process_time()
            for _ in range(repeat):
                job()
            taken.append((time.process_time() - start) / repeat)
    return [median(taken) for taken in times]


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth():
    sizes = orders(50_000), orders(500_000)
    jobs = {
        "preview": lambda data: preview(data, "handle", 10_000),
        "filter": lambda data: page(data, "handle", WANTED, 0, None, 10_000),
        "page": lambda data: page(data, "handle", "data", data["total"] - 1000, None, 10_000),
    }
    assert json.loads(jobs["filter"](sizes[0]))["rows"][0]["sku"] == "K41207"
    print("50,000 rows, then 500,000")
    for name, job in jobs.items():
        small, large = seconds(*(partial(job, data) for data in sizes))
        less, more = (peak_megabytes(partial(job, data)) for data in sizes)
        print(
            f"  {name}: {small * 1000:.1f} ms, {large * 1000:.1f} ms ({large / small:.1f}x);"
            f" {less:.2f} MB, {more:.2f} MB ({more / less:.1f}x)"
        )


def beside_peers():
    small, large = orders(1)["data"][0], orders(140_000)
    money = [row | {"amount": Decimal(str(row["amount"]))} for row in large["data"]]
    plain = partial(json.dumps, ensure_ascii=False, default=str)
    small_text, large_text = dumps(small).encode(), dumps(large).encode()
    thirds = dumps([row | {"amount": row["id"] / 3} for row in large["data"]]).encode()
    print(f"Beside json and jmespath; the large value is {len(large_text) / 1e6:.0f} MB")
    for name, ours, theirs, value, repeat in [
        ("dumps, small", dumps, plain, small, 5000),
        ("loads, small", loads, json.loads, small_text, 5000),
        ("canonical, small", canonical, partial(plain, sort_keys=True), small, 5000),
        ("dumps, large", dumps, plain, large, 1),
        ("dumps, large with Decimals", dumps, plain, money, 1),
        ("loads, large", loads, json.loads, large_text, 1),
        ("loads, large with 17-digit numbers", loads, json.loads, thirds, 1),
        ("filter, large", partial(evaluate, WANTED), partial(jmespath.search, WANTED), large, 1),
    ]:
        mine, peer = seconds(partial(ours, value), partial(theirs, value), repeat=repeat)
        scale, unit = (1e6, "µs") if repeat > 1 else (1e3, "ms")
        print(f"  {name}: {mine * scale:.1f} {unit} against {peer * scale:.1f} {unit}, {peer / mine:.2f}x")


if __name__ == "__main__":
    beside_peers()
    growth()
