"""The planner: writes a plan, answers outright, asks the user, or looks for more tools."""

from typing import Any

from langchain_core.runnables import RunnableConfig

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.routing import inbox
from langchain_reach.adapters.views import to_show
from langchain_reach.core.message import REACH, REFUSED, AgentMessage
from langchain_reach.pipeline.events import logger
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.sketch import sketch
from langchain_reach.team import examples, prompts
from langchain_reach.team.findings import listed
from langchain_reach.team.models import Unreadable, Voice
from langchain_reach.team.schemas import plan_schema
from langchain_reach.team.state import EXECUTOR, PLANNER, REVIEWER, TeamState, sent_so_far

_MOST_SEARCHES = 3


async def plan(voice: Voice, access: Access, state: TeamState, config: RunnableConfig) -> AgentMessage:
    offered = access.gateway.offered(access.caller(config), access.only)
    specs, more = to_show(offered, access.only, state["task"]["found"])
    search = more and len(sent_so_far(state, "search")) < _MOST_SEARCHES
    about, worked = (examples.TOOLS, examples.turns()) if voice.constrained else ("", [])
    system = [prompts.PLAN, about, voice.instructions, prompts.tool_lines(specs), prompts.SEARCH if search else ""]
    messages = prompts.prompt(system, state["messages"], *_notes(state))
    messages[1:1] = worked
    try:
        reply = await voice.data(
            messages, lambda constrained: plan_schema(specs, search=search, constrained=constrained), config
        )
    except Unreadable as error:
        if not error.prose:
            return AgentMessage(PLANNER, EXECUTOR, "plan", {"unreadable": str(error)})
        reply = {"answer": error.prose}
    except Exception as error:
        if not state["results"]:
            raise
        # Steps have run, and the user must hear of them.
        logger.warning("The planner's model raised %s, so there is no new plan", type(error).__name__)
        return AgentMessage(PLANNER, REVIEWER, "no_plan", {"reason": ""})
    return _message(reply, search=search)


def _message(reply: dict[str, Any], *, search: bool) -> AgentMessage:
    if not reply.get("steps"):
        if search and reply.get("search"):
            return AgentMessage(PLANNER, REACH, "search", {"query": reply["search"]})
        if text := reply.get("question") or reply.get("answer"):
            return AgentMessage(PLANNER, REVIEWER, "draft", {"text": text, "question": bool(reply.get("question"))})
    steps = {"steps": reply.get("steps"), "atomic": reply.get("atomic") or False}
    return AgentMessage(PLANNER, EXECUTOR, "plan", steps)


def _notes(state: TeamState) -> list[str]:
    notes = [state["task"]["unfinished"], listed(state["results"], "These steps are over. Plan only what is missing:")]
    notes += [f"A reviewer objects: {each['payload']['reason']}" for each in sent_so_far(state, "replan")[-1:]]
    if queries := [each["payload"]["query"] for each in sent_so_far(state, "search")]:
        notes.append(f"The tools shown include all that were found for: {dumps(queries)}")
    for message in inbox(state, PLANNER):
        if message["intent"] == REFUSED:
            refused = message["payload"]["messages"][0]["payload"]
            shown = "" if "unreadable" in refused else f"You wrote: {dumps(sketch(refused, 4_000))}\n"
            notes.append(f"{shown}{message['payload']['reason']}\nWrite it again, corrected.")
    return notes
