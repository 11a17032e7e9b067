"""The reviewer: checks a draft in code, asks its model, and decides what the user is told."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.constants import END

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.routing import inbox
from langchain_reach.core.message import AgentMessage
from langchain_reach.pipeline.events import logger
from langchain_reach.runtime.threads import in_thread
from langchain_reach.team import facts, findings, notices, prompts
from langchain_reach.team.keeping import unpacked
from langchain_reach.team.models import Voice
from langchain_reach.team.replanning import may_replan
from langchain_reach.team.schemas import VERDICT
from langchain_reach.team.state import EXECUTOR, PLANNER, REVIEWER, Status, TeamState, sent_so_far

Check = Callable[[str], list[str]]


async def review(
    voice: Voice | None, max_rounds: int, given: list[str], access: Access, state: TeamState, config: RunnableConfig
) -> AgentMessage:
    """`given` is what the operator told the team, which is as good a source as the conversation."""
    message, results = inbox(state, REVIEWER)[0], state["results"]
    whole = {name: await unpacked(record, access, config) for name, record in results.items()}
    state = state | {"results": whole}
    check = _check_of(state, results, given)
    if message["intent"] != "draft":
        return await _best_so_far(state, check, message["payload"]["reason"])
    draft, question = message["payload"]["text"], message["payload"]["question"]
    rounds_left = len(sent_so_far(state, "redraft", "replan")) < max_rounds
    author = message["sender"]
    if problems := await in_thread(check, draft):
        objection = {"reason": " ".join(problems[:8]), "draft": draft, "wrong": True}
        intent = "replan" if author == PLANNER and not results else "redraft"
        return _object(intent, objection) if rounds_left else await _best_so_far(state, check)

    verdict = await _ask(voice, state, draft, config) if voice and not question else {}
    wrong = verdict.get("verdict") == "redraft" and _points_at_something(verdict.get("quote"), draft, state)
    reason = str(verdict.get("reason") or "")[:1_000].strip()
    replan = verdict.get("verdict") == "replan" or not results
    if verdict.get("verdict") in ("redraft", "replan") and (reason or wrong):
        if rounds_left and (not replan or may_replan(results)):
            reason = f'"{verdict["quote"]}" is wrong. {reason}' if wrong else reason
            return _object("replan" if replan else "redraft", {"reason": reason, "draft": draft, "wrong": wrong})
        if wrong:
            return await _best_so_far(state, check, besides=draft)
    return _answer(state, draft, "needs_input" if question else findings.status_of(results, answered=True))


def _check_of(state: TeamState, saved: findings.Results, given: list[str]) -> Check:
    """`state` has the whole results, and `saved` is without their large parts."""
    results = state["results"]
    said = [*given, state["task"]["unfinished"], *(str(each.text) for each in prompts.spoken(state["messages"]))]
    bounds = [step["when"]["right"] for step in (state["plan"] or {}).get("steps", ()) if "when" in step]
    troubles = findings.troubles_in(results)
    writes = {name: each for name, each in results.items() if each.get("writes")}
    skipped = [(name, each) for name, each in writes.items() if notices.is_skipped(each)]
    made = [each["tool"] for each in writes.values() if each["status"] == "done" and not notices.is_skipped(each)]
    troubles += [facts.Trouble(name, each["tool"], "skipped", "") for name, each in skipped if each["tool"] not in made]

    def check(text: str) -> list[str]:
        if not text.strip():
            return ["The draft is empty."]
        # The draft's author saw only the start of a large result, so that nearly always settles it.
        problems = facts.check_draft(text, said, [*findings.evidence_in(saved), *bounds], troubles)
        if problems and any("kept" in each for each in saved.values()):
            problems = facts.check_draft(text, said, [*findings.evidence_in(results), *bounds], troubles)
        return problems + ([] if troubles else facts.denied(text, made, f"{said[-1]} {findings.listed(results)}"))

    return check


async def _ask(voice: Voice, state: TeamState, draft: str, config: RunnableConfig) -> dict[str, Any]:
    results = findings.listed(state["results"]) or "No tool was called."
    messages = prompts.prompt([prompts.REVIEW, voice.instructions], state["messages"], results, f"Draft: {draft}")
    try:
        return await voice.data(messages, lambda _: VERDICT, config)
    except Exception as error:
        logger.warning("The reviewer's model gave no verdict (%s), so the checks alone decide", type(error).__name__)
        return {}


def _points_at_something(quote: Any, draft: str, state: TeamState) -> bool:
    """A weak model objects to anything. To bar a draft, it must quote a part that the results do not bear out."""
    words = quote.strip(" .\"'").casefold() if isinstance(quote, str) else ""
    if not words or words not in draft.casefold():
        return False
    sources = f"{findings.listed(state['results'])} {prompts.request_of(state['messages'])}".casefold()
    return words not in sources and (len(words) < len(draft.strip(" .")) or len(words.split()) == 1)


async def _best_so_far(state: TeamState, check: Check, why: str = "", besides: str = "") -> AgentMessage:
    """An earlier draft that was never found wrong and has not been overtaken by a write, else the bare results."""
    results, objections = state["results"], sent_so_far(state, "redraft", "replan")
    barred = {besides, *(each["payload"]["draft"] for each in objections if each["payload"]["wrong"])}
    wrote = [each["round"] for each in sent_so_far(state, "results") if each["payload"]["wrote"]]
    for each in reversed(objections):
        draft = each["payload"]["draft"]
        if draft not in barred and each["round"] > max(wrote, default=0) and not await in_thread(check, draft):
            return _answer(state, draft, findings.status_of(results, answered=True))
    return _answer(state, findings.report(results, why), findings.status_of(results, answered=False))


def _object(intent: str, objection: dict[str, Any]) -> AgentMessage:
    return AgentMessage(REVIEWER, PLANNER if intent == "replan" else EXECUTOR, intent, objection)


def _answer(state: TeamState, text: str, status: Status) -> AgentMessage:
    text = "\n\n".join(filter(None, [text, state["task"]["untold"], notices.notice(text, state["results"])]))
    return AgentMessage(REVIEWER, END, "answer", {"text": text, "status": status})
