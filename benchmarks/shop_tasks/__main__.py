"""Shop tasks with a real model, for the team and for `create_agent` with stock retries, with and without faults.

    OPENAI_BASE_URL=... OPENAI_API_KEY=... python -m benchmarks.shop_tasks MODEL FOLDER

Each run has a shop of its own, and a task's faults have the same seed on both sides. The temperature is 0, and equal
requests get one reply. Replies and outcomes are kept in FOLDER, so the same command continues an unfinished run.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
from langchain_openai import ChatOpenAI

from benchmarks.shop_tasks import sides
from benchmarks.shop_tasks.replies import Replies
from benchmarks.shop_tasks.tasks import MEASURED, TUNING
from langchain_reach.demo import running_shop

MOST_TOKENS = 320


def outcome(model, folder, side, rate, seed, task):
    file = folder / f"{side}-{rate}-{seed:02}.json"
    if not file.exists():
        with running_shop() as shop:
            if task.before:
                shop.query(task.before)
            shop.faults.rate(rate, seed=seed)
            try:
                answer, trace = getattr(sides, side)(model, shop, task.question)
                wrong = task.faults_in(answer, shop)
            except Exception as error:
                answer, trace, wrong = "", [], [f"it raised {error!r}", *task.faults_in("", shop)]
            faults = [each.fault for each in shop.requests if each.fault]
        run = {"question": task.question, "answer": answer, "wrong": wrong, "faults": faults, "trace": trace}
        file.write_text(json.dumps(run, default=str), "utf-8")
    return json.loads(file.read_text("utf-8"))


def show(side, rate, tasks, runs):
    passed = [task.kind for task, run in zip(tasks, runs, strict=True) if not run["wrong"]]
    kinds = ", ".join(f"{kind} {passed.count(kind)}" for kind in dict.fromkeys(task.kind for task in tasks))
    print(f"{side}, {rate:.0%} faults: {len(passed)} of {len(runs)} passed ({kinds})")
    print(f"  {sum(bool(run['faults']) for run in runs)} runs met a fault")
    for run in runs:
        if run["wrong"]:
            print(f"  {run['question']} {'; '.join(run['wrong'])}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="run the 12 tasks that prompts may be tuned on")
    parser.add_argument("--sides", nargs="+", choices=["team", "stock"], default=["team", "stock"])
    parser.add_argument("--rates", nargs="+", type=float, default=[0.0, 0.2])
    options = parser.parse_args()
    tasks = TUNING if options.tuning else MEASURED
    folder = options.folder / options.model.replace("/", "-") / ("tuning" if options.tuning else "measured")
    folder.mkdir(parents=True, exist_ok=True)
    client = httpx.Client(transport=Replies(options.folder / "replies"))
    # Ollama does not know `max_completion_tokens`, to which ChatOpenAI would rename this.
    bound = {"max_tokens": MOST_TOKENS}
    model = ChatOpenAI(model=options.model, temperature=0, extra_body=bound, http_client=client, timeout=600)
    for side in options.sides:
        for rate in options.rates:
            with ThreadPoolExecutor(len(tasks)) as pool:
                runs = list(pool.map(partial(outcome, model, folder, side, rate), range(len(tasks)), tasks))
            show(side, rate, tasks, runs)


if __name__ == "__main__":
    main()
