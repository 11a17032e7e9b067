"""Reads the model-labelled drafts in `drafts/`."""

import json
from dataclasses import dataclass
from pathlib import Path

from langchain_reach.team.facts import Trouble, check_draft


@dataclass
class Draft:
    label: str
    text: str
    conversation: list
    evidence: list
    troubles: list

    def problems(self):
        return check_draft(self.text, self.conversation, self.evidence, self.troubles)

    def is_misjudged(self):
        return bool(self.problems()) == (self.label == "true")


def drafts(name):
    for scene in (Path(__file__).parent / "drafts" / f"{name}.txt").read_text("utf-8").split("\n\n"):
        lines = [line.split(" ", 1) for line in scene.splitlines() if not line.startswith("#")]
        conversation = [text for label, text in lines if label == "user"]
        evidence = [json.loads(text) for label, text in lines if label == "data"]
        troubles = [Trouble("step", *text.split(" ", 2)) for label, text in lines if label == "trouble"]
        for label, text in lines:
            if label not in ("user", "data", "trouble"):
                yield Draft(label, text.replace("\\n", "\n"), conversation, evidence, troubles)
