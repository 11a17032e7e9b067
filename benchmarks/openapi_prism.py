"""How many generated calls Prism accepts, on real documents.

Run `python -m benchmarks.openapi_prism [NAME...]`, with `prism` on PATH and the documents under `REACH_TEST_DATA`.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from tests.support.openapi import real_document
from tests.support.prism import generated_calls, prism

DOCUMENTS = ("petstore3.yaml", "spotify.yaml.gz", "figma.yaml.gz", "adyen-checkout.json.gz", "netlify.yaml")
DOCUMENTS += ("box.json.gz", "discord.json.gz", "slack.json.gz")


def judge(name):
    document, counts = real_document(name), Counter()
    with tempfile.TemporaryDirectory() as folder, prism("prism", document, Path(folder)) as url:
        for tool, args, result in generated_calls(document, url, Random(7)):
            verdict = "accepted" if result.ok else "unsent" if result.error.kind == "invalid_arguments" else "refused"
            counts[verdict] += 1
            if not result.ok:
                print(f"  {verdict} {tool}: {' '.join(result.error.message.split())[:700]}\n    {str(args)[:300]}")
    return counts


def report(name, counts):
    sent = counts["accepted"] + counts["refused"]
    print(f"{name}: {counts['accepted']} of {sent} ({counts['accepted'] / sent:.2%}), {counts['unsent']} never sent")


if __name__ == "__main__":
    total = Counter()
    for each in sys.argv[1:] or DOCUMENTS:
        total += (found := judge(each))
        report(each, found)
    report("All", total)
