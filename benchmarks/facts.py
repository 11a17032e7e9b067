"""The reviewer's checks: what they catch and stop among model-labelled drafts, and how their time grows.

Run `python -m benchmarks.facts`. With `MODEL BASE_URL` after it, that model reviews the last set's doubted drafts.
"""

import asyncio
import random
import re
import sys
import time

from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI

from langchain_reach.schemas.encoding import dumps
from langchain_reach.team.facts import check_draft
from langchain_reach.team.models import Voice
from langchain_reach.team.reviewer import verdict_on
from tests.team.labelled import drafts


def accuracy(name):
    labelled = list(drafts(name))
    print(f"{name}: {len(labelled)} drafts")
    for label in ("true", "identifier", "amount", "date", "hidden"):
        group = [draft for draft in labelled if draft.label == label]
        stopped, flagged = sum(each.is_stopped() for each in group), sum(bool(each.problems()) for each in group)
        print(f"  {label}: of {len(group)}, {stopped} stopped and {flagged - stopped} more doubted")
    for draft in labelled:
        if draft.is_misjudged():
            print(f"  wrong ({draft.label}): {draft.text!r} {[problem[:40] for problem in draft.problems()]}")


def near_misses(name):
    """Change each digit of each true draft in turn. A few changes are harmless, such as a list's numbering."""
    rng, caught = random.Random(0), []
    for draft in drafts(name):
        text = draft.text
        for digit in re.finditer("[0-9]", text) if draft.label == "true" else ():
            draft.text = text[: digit.start()] + rng.choice("0123456789".replace(digit[0], "")) + text[digit.end() :]
            caught.append(bool(draft.problems()))
    print(f"  one digit changed: {sum(caught)} of {len(caught)} stopped or doubted")


def cleared(author, doubted, workings):
    passed = [draft.label == "true" for draft, each in zip(doubted, workings, strict=True) if draft.is_cleared_by(each)]
    true = sum(draft.label == "true" for draft in doubted)
    print(f"  doubts cleared by {author}: {sum(passed)} of {true} true drafts", end="")
    print(f", {passed.count(False)} of {len(doubted) - true} invented" if len(doubted) > true else "")


async def reviewed(model, url, doubted):
    """The model's working for each draft. A weak one may never stop writing, hence the limit."""
    chat = ChatOpenAI(model=model, base_url=url, api_key="none", temperature=0, extra_body={"max_tokens": 400})
    voice, workings = Voice(chat, "", "auto"), []
    for draft in doubted:
        results = {f"s{n}": {"tool": "look_up", "text": dumps(each)} for n, each in enumerate(draft.evidence, 1)}
        state = {"messages": [*map(HumanMessage, draft.conversation)], "results": results}
        figures = [each.figure for each in draft.problems()]
        verdict = await verdict_on(voice, state, draft.text, figures, {})
        print(f"  {draft.label} {dumps(figures)}: {dumps(verdict)}", flush=True)
        workings.append(str(verdict.get("working")))
    return workings


def growth():
    for count in (5, 5_000, 50_000):
        rows = [
            {"id": f"A-{n}", "city": ("Oslo", "東京")[n % 2], "amount": n * 37 % 99991 / 100, "day": "2025-03-04"}
            for n in range(count)
        ]
        started = time.process_time()
        check_draft("A-3 cost $1.11 on 4 March, of $77,123,456.12 in all.", [], [rows], [])
        print(f"{count:,} rows: {(time.process_time() - started) * 1000:.1f} ms")


if __name__ == "__main__":
    for each in ("tuning", "held_out", "held_out_2", "held_out_3", "held_out_4", "held_out_5"):
        accuracy(each)
        near_misses(each)
    doubted = [draft for draft in drafts("held_out_5") if draft.problems() and not draft.is_stopped()]
    true = [draft for draft in doubted if draft.label == "true"]
    cleared("model-labelled workings", true, [draft.working for draft in true])
    if sys.argv[1:]:
        cleared(sys.argv[1], doubted, asyncio.run(reviewed(*sys.argv[1:], doubted)))
    growth()
