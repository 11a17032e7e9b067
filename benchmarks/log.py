"""The command line's start-up, and finding one trace among a million audit records.

python -m benchmarks.log [RECORDS]
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.timing import race
from langchain_reach import Reach
from langchain_reach.core.call import new_trace_id
from langchain_reach.core.clock import Clock
from langchain_reach.stores.audit import AuditLog

REACH = shutil.which("reach", path=Path(sys.executable).parent)
BATCH = 50_000


def get_order(order_id: str) -> dict:
    """Look up an order."""
    return {"order_id": order_id, "status": "shipped", "sku": "KETTLE-1", "amount_cents": 9354}


def fill(folder, count):
    """Copies of a real record, each with a trace of its own, through the real writer. Returns the middle one's."""
    with Reach([get_order], defaults={"effect": "read"}, store="memory://") as reach:
        reach.call("get_order", {"order_id": "7"})
        (record,) = reach.log()
    log, traces = AuditLog(folder / ".reach" / "audit.db", 30, Clock()), [new_trace_id() for _ in range(count)]
    for start in range(0, count, BATCH):
        for trace in traces[start : start + BATCH]:
            log.add(partial(dict, record, trace_id=trace, time=time.time()))
        log.close()  # waits for the writer, whose queue is bounded
    return traces[count // 2]


def main(count=1_000_000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "reach.yaml").write_text("targets: {shop: {protocol: rest, endpoint: '${NOT_SET}'}}")
        trace = fill(folder, count)
        # As after an install, where modules are compiled once.
        env = {key: value for key, value in os.environ.items() if not key.startswith(("REACH_", "PYTHONDONT"))}
        env["PYTHONPYCACHEPREFIX"] = str(folder / "compiled")

        def run(*command):
            return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True).stdout

        assert trace in run(REACH, "log", trace)
        contenders = {
            "import BaseTool": partial(run, sys.executable, "-c", "from langchain_core.tools import BaseTool"),
            "reach --help": partial(run, REACH, "--help"),
            "reach log TRACE": partial(run, REACH, "log", trace),
        }
        seconds = asyncio.run(race(contenders, rounds=7))
        for label, each in seconds.items():
            print(f"{label}: {each:.3f} s, {each / seconds['import BaseTool']:.2f}x the import")
        print("Targets: --help at most 0.50x; log TRACE under 1 s.")
        start = time.perf_counter()
        assert f"{count:,}" in run(REACH, "stats")
        size = (folder / ".reach" / "audit.db").stat().st_size
        print(f"reach stats: {time.perf_counter() - start:.1f} s for {count:,} records ({size / 1e6:,.0f} MB)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
