"""What stands in for a model when there is no API key. It knows two requests, and answers from live results."""

import re

from langchain_core.messages import HumanMessage, ToolMessage

from langchain_reach.testing import tool_call

HELP = "I am a scripted model. Give me an order number, or ask me to refund some cents on one."


def reply(request):
    last = request.messages[-1]
    if request.output == "Verdict":
        return {"verdict": "accept"}
    if isinstance(last, ToolMessage) or "\nResults:\n" in last.text:
        results = last.text.rpartition("\nResults:\n")[2].split("\n\n")[0]
        return f"{'That did not work' if 'Error (' in results else 'The shop says'}: {results}"
    call = _call_for(next(each.text for each in reversed(request.messages) if isinstance(each, HumanMessage)))
    if request.output == "Plan":
        return {"steps": [{"id": "s1", "tool": call["name"], "args": call["args"]}]} if call else {"question": HELP}
    return call if call and call["name"] in request.tool_names else HELP


def _call_for(text):
    order, cents = re.search(r"\d{18}", text), re.search(r"(?i)refund (\d{1,9}) cents", text)
    if order and cents:
        return tool_call("refund", order_id=order[0], cents=int(cents[1]))
    return order and tool_call("get_order", order_id=order[0])
