"""The reviewer's checks: what they catch and stop among model-labelled drafts, and how their time grows.

Run `python -m benchmarks.facts`.
"""

import random
import re
import time

from langchain_reach.team.facts import check_draft
from tests.team.labelled import drafts


def accuracy(name):
    labelled = list(drafts(name))
    print(f"{name}: {len(labelled)} drafts")
    for label in ("true", "identifier", "amount", "date", "hidden"):
        group = [draft for draft in labelled if draft.label == label]
        print(f"  {label}: {sum(bool(draft.problems()) for draft in group)} of {len(group)} stopped")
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
    print(f"  one digit changed: {sum(caught)} of {len(caught)} stopped")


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
    growth()
