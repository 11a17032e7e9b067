"""The executor: has the reach node run the plan, and uses its model to judge, to mend and to draft."""

from typing import Any

from langchain_core.runnables import RunnableConfig

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.routing import inbox
from langchain_reach.core.message import REACH, AgentMessage
from langchain_reach.pipeline.events import logger
from langchain_reach.schemas.encoding import dumps
from langchain_reach.team import prompts
from langchain_reach.team.findings import listed
from langchain_reach.team.models import Voice
from langchain_reach.team.schemas import mending_schema
from langchain_reach.team.state import EXECUTOR, REVIEWER, TeamState


async def execute(voice: Voice, access: Access, state: TeamState, config: RunnableConfig) -> AgentMessage:
    asked, *returned = inbox(state, EXECUTOR)
    intent, payload = asked["intent"], asked["payload"]
    if intent == "plan":
        return AgentMessage(EXECUTOR, REACH, "run", task_id=asked["task_id"])

    async def ask(rules: str, note: str, schema: dict[str, Any] | None = None) -> Any:
        notes = [listed(state["results"]), note, *(each["payload"]["reason"] for each in returned)]
        messages = prompts.prompt([rules, voice.instructions], state["messages"], state["task"]["unfinished"], *notes)
        try:
            return await (voice.data(messages, lambda _: schema, config) if schema else voice.text(messages, config))
        except Exception as error:
            # Writes may have been made. To raise would leave them neither undone nor told.
            logger.warning("The executor's model gave no usable reply (%s)", type(error).__name__)
            return None

    if intent == "judge":
        reply = await ask(prompts.JUDGE, f"Question: {payload['question']}", asked["expects"])
        return AgentMessage(EXECUTOR, REACH, "judged", reply or {}, task_id=asked["task_id"])
    if intent == "mend":
        spec = access.gateway.find(payload["tool"])
        note = f"Step {payload['step']}: {payload['tool']} with {dumps(payload['args'])}"
        reply = spec and await ask(prompts.MEND, note, mending_schema(spec))
        return AgentMessage(EXECUTOR, REACH, "mended", reply or {}, task_id=asked["task_id"])
    objection = f"Your draft: {payload['draft']}\nWrite it again. {payload['reason']}" if intent == "redraft" else ""
    return AgentMessage(EXECUTOR, REVIEWER, "draft", {"text": await ask(prompts.DRAFT, objection) or ""})
