"""Worked plans for a small model, which follows an example where it would not follow a rule."""

import re
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from langchain_reach.schemas.encoding import dumps

TOOLS = """\
The first requests are examples, with tools that you do not have:
get_loan(loan_id) -> {loan_id,member_id,isbn,state,fine}
get_member(member_id) -> {member_id,email,loans[{loan_id}]}
get_book(isbn) -> {isbn,author,copies}
hold_book(isbn, copies), waive_fine(loan_id, amount), tell_librarian(text)"""


def _call(tool: str, *when: Any, **args: Any) -> dict[str, Any]:
    step = {"tool": tool, "args": args}
    return step | {"when": dict(zip(("left", "op", "right"), when, strict=True))} if when else step


_PLANS = {
    "Who wrote the book in loan L52?": [_call("get_loan", loan_id="L52"), _call("get_book", isbn="{{s1.isbn}}")],
    "Hold 2 copies of B-18.": [_call("hold_book", isbn="B-18", copies=2)],
    "If B-40 has fewer than 3 copies, tell the librarian.": [
        _call("get_book", isbn="B-40"),
        _call("tell_librarian", "{{s1.copies}}", "<", 3, text="B-40 has {{s1.copies}} copies."),
    ],
    "What are the fines on the loans of member m9?": [
        _call("get_member", member_id="m9"),
        _call("get_loan", loan_id="{{item.loan_id}}") | {"for_each": "{{s1.loans}}"},
    ],
    "What is the state of loan L8?": [_call("get_loan", loan_id="L8")],
    "Waive the whole fine of loan L77, but only if it is returned.": [
        _call("get_loan", loan_id="L77"),
        _call("waive_fine", "{{s1.state}}", "==", "returned", loan_id="L77", amount="{{s1.fine}}"),
    ],
    "What is the email of the member who has loan L31?": [
        _call("get_loan", loan_id="L31"),
        _call("get_member", member_id="{{s1.member_id}}"),
    ],
}
#: A model may copy one of these into a real plan, or make up its like.
IDENTIFIER = re.compile(r"(?:L|B-|m)\d{1,3}")


def turns() -> list[BaseMessage]:
    said: list[BaseMessage] = []
    for request, calls in _PLANS.items():
        steps = [{"id": f"s{number}", **call} for number, call in enumerate(calls, 1)]
        said += [HumanMessage(request), AIMessage(dumps({"steps": steps}))]
    return said
