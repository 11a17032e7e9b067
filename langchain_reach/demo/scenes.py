"""The demo's questions, each with its faults, and the scripted model that answers them from live results."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_reach.core.caller import Caller
from langchain_reach.testing import Request

ORDER = "202402011730001234"
CLERK = Caller("demo", scopes="orders:refund stock:reserve purchasing:notify")

Results = dict[str, Any]


@dataclass(frozen=True)
class Scene:
    """`faults` are pairs of a kind and the request it hits. `proof` is a query on the shop's own database."""

    title: str
    question: str
    faults: tuple[tuple[str, str], ...]
    steps: list[dict[str, Any]]
    answer: Callable[[Results], str]
    proof: str | None = None


def _parcels_and_stock(results: Results) -> str:
    parcels = "; ".join("{tracking_number} is due on {eta}".format(**each["result"]) for each in results["parcels"])
    told = "so I told purchasing" if "alert" in results else "which is enough"
    return f"{parcels}. There are {results['stock']['quantity']} of {results['stock']['sku']} in stock, {told}."


_ORDER = {"id": "order", "tool": "get_order", "args": {"order_id": ORDER}}

SCENES = (
    Scene(
        "A read that recovers: the shop answers 503, then cuts the connection",
        f"What is the status of order {ORDER}?",
        (("503", "GET /orders"), ("drop_before", "GET /orders")),
        [_ORDER],
        lambda results: "Order {order_id} is {status}.".format(**results["order"]),
    ),
    Scene(
        "A plan with a loop and a condition, from one model call: the stock service asks for a pause",
        f"When do the parcels of order {ORDER} arrive? If fewer than 100 of its product are left, tell purchasing.",
        (("429", "GET /stock"),),
        [
            _ORDER,
            {
                "id": "parcels",
                "tool": "track_parcel",
                "for_each": "{{order.parcels}}",
                "args": {"parcel_id": "{{item.parcel_id}}"},
            },
            {"id": "stock", "tool": "get_stock", "args": {"sku": "{{order.sku}}"}},
            {
                "id": "alert",
                "tool": "notify_purchasing",
                "args": {"text": "Only {{stock.quantity}} of {{stock.sku}} left"},
                "when": {"left": "{{stock.quantity}}", "op": "<", "right": 100},
            },
        ],
        _parcels_and_stock,
        "SELECT notification_id, text FROM notifications",
    ),
    Scene(
        "A refund that is paid once: the shop commits it, then the connection drops",
        f"Refund 500 cents on order {ORDER}.",
        (("drop_after", "POST /refunds"),),
        [{"id": "refund", "tool": "refund", "args": {"order_id": ORDER, "cents": 500}}],
        lambda results: "I refunded {cents} cents on order {order_id}.".format(**results["refund"]),
        "SELECT refund_id, order_id, cents FROM refunds",
    ),
)

_RESULT = re.compile(r"^(\w+) \w+(?:\(.*?\))?: [\w .]*([\[{].*)$", re.MULTILINE)


def scripted_reply(request: Request) -> Any:
    """For `ScriptedModel`. The plans are fixed; an answer holds only what the results in its prompt say."""
    text = request.messages[-1].text
    scene = next(scene for scene in SCENES if text.startswith(scene.question))
    if request.output == "Plan":
        return {"steps": scene.steps}
    if request.output == "Verdict":
        return {"verdict": "accept"}
    try:
        return scene.answer({step: json.loads(value) for step, value in _RESULT.findall(text)})
    except (KeyError, TypeError, ValueError):
        return ""  # a step failed: with no draft, the team reports the results as they are
