"""The team's reach node: it starts a task, checks and delivers every message, and makes every call."""

from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.plans import checker_of
from langchain_reach.adapters.questions import bad_resume
from langchain_reach.adapters.routing import Message, Router, this_turn
from langchain_reach.adapters.views import to_show
from langchain_reach.core.call import new_id
from langchain_reach.core.caller import identity
from langchain_reach.core.errors import ReachError
from langchain_reach.core.message import REACH, AgentMessage, add_to_transcript
from langchain_reach.plans.plan import read_plan
from langchain_reach.plans.records import was_tried
from langchain_reach.runtime.graph_config import can_pause
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.digests import digest
from langchain_reach.team import findings, notices, prompts
from langchain_reach.team.keeping import unpacked
from langchain_reach.team.replanning import still_standing
from langchain_reach.team.state import EXECUTOR, INTENTS, PLANNER, REVIEWER, ROLES, ROUTES, Task, TeamState, sent_so_far
from langchain_reach.team.vetting import vetted
from langchain_reach.team.work import Work, announce

_ROUTER = Router(ROUTES, INTENTS)
_FOUND_AT_ONCE = 8


async def serve(
    access: Access, max_calls: int, given: list[str], state: TeamState, config: RunnableConfig
) -> Command[Any]:
    return await _Visit(access, max_calls, given, state, config).run()


class _Visit:
    """One run of the node. `_state` is kept as it will be once `_update` has been applied."""

    def __init__(
        self, access: Access, max_calls: int, given: list[str], state: TeamState, config: RunnableConfig
    ) -> None:
        self._access, self._max_calls, self._given, self._config = access, max_calls, given, config
        self._state = state.copy()
        self._update: dict[str, Any] = {"transcript": []}
        self._next: list[str] = []

    async def run(self) -> Command[Any]:
        state = self._state
        if not (request := prompts.request_of(state["messages"])) and not prompts.spoken(state["messages"]):
            raise ReachError('The team needs a message to work on: {"messages": [("user", "...")]}.')
        sent = [each for each in state["transcript"] if "status" not in each]
        asked = digest(state["messages"][-1].id, request)
        who, task = digest(identity(self._access.caller(self._config))), state.get("task")
        if not task or task["asked"] != asked or not (sent or task["run"]):
            self._note([each | {"status": "dropped", "turn": "", "round": 0} for each in sent])
            await self._begin(request, asked, who)
        elif task["who"] != who:
            raise bad_resume(
                "This task was begun for one caller and was resumed for another, or for none. LangGraph does not keep "
                'the caller: pass the same config["configurable"]["reach_caller"] each time.'
            )
        elif sent:
            await self._receive(sent)
        else:
            await self._work()
        return Command(update=self._update, goto=self._next)

    async def _begin(self, request: str, asked: str, who: str) -> None:
        state, unfinished, untold = self._state, "", ""
        if state.get("task") and state.get("status") is None and state["task"]["who"] == who:
            writes = {name: record for name, record in state["results"].items() if was_tried(record)}
            unfinished = findings.listed(writes, "The request before was left unfinished, after these writes:")
            whole = {name: await unpacked(record, self._access, self._config) for name, record in writes.items()}
            heading = "An earlier request was left unfinished:" if writes else ""
            untold = "\n".join(filter(None, [state["task"]["untold"] or heading, notices.account(whole)]))
        task = Task(
            id=new_id(), asked=asked, who=who, run=None, calls=0, found=[], unfinished=unfinished, untold=untold
        )
        earlier = state["task"]["found"] if state.get("task") else []
        task["found"] = [*await self._search(request), *earlier][: 2 * _FOUND_AT_ONCE]
        self._set(task=task, plan=None, results={}, status=None)
        self._tell(PLANNER, "task", {"request": request[:1_000]})

    async def _receive(self, sent: list[Message]) -> None:
        delivery = _ROUTER.deliver(sent, *this_turn(self._state, "messages"), vet=self._vet)
        self._note(delivery.transcript)
        for agent, reason in delivery.stuck.items():
            if agent == EXECUTOR and self._state["task"]["run"]:
                await self._work(reason)
            else:
                self._tell(REVIEWER, "no_plan", {"reason": f"I could not make a plan that works. {reason}"})
        for message in delivery.delivered:
            await self._act_on(message)

    def _vet(self, message: Message) -> Any:
        if message["intent"] != "plan":
            return message["payload"]
        return vetted(message["payload"], checker_of(self._access, self._config), self._state, self._given)

    async def _act_on(self, message: Message) -> None:
        intent, payload, task = message["intent"], message["payload"], self._state["task"]
        if intent == "plan":
            self._adopt(payload)
        elif intent == "answer":
            self._update["messages"] = [AIMessage(payload["text"], id=message["id"])]
            self._set(status=payload["status"])
            announce(self._config, "answer", **payload)
        elif intent == "search":
            found = await self._search(payload["query"])
            self._set(task=task | {"found": [*found, *task["found"]]})
            self._tell(PLANNER, "found", {"tools": found})
        elif intent == "run":
            # The plan's id is saved before any step runs: it is what tells a replay from a new write.
            self._set(task=task | {"run": f"{task['id']}/{message['round']}"})
            self._next.append(REACH)
        elif intent in ("judged", "mended"):
            await self._work(message)
        else:
            self._next.append(message["recipient"])

    def _adopt(self, plan: dict[str, Any]) -> None:
        checker = checker_of(self._access, self._config)
        waiting = [] if can_pause(self._config) else checker.need_approval(read_plan(plan, checker.gateway.limits))
        if waiting:
            # Sent back, the plan would return without that step, and half the job would be done.
            why = f"I did not start: a person must approve {waiting[0].tool}, and this application cannot ask for that."
            self._tell(REVIEWER, "no_plan", {"reason": f"{why} (The team needs a checkpointer.)"})
        elif not plan["steps"]:
            self._tell(REVIEWER, "no_plan", {"reason": ""})
        else:
            self._set(plan=plan, results=still_standing(self._state["results"], self._state["plan"], plan["steps"]))
            announce(self._config, "plan", plan=plan)
            self._next.append(EXECUTOR)

    async def _work(self, reply: Message | str | None = None) -> None:
        """Run a wave, or take in the executor's reply, or the reason why it has none."""
        work = Work(self._access, self._max_calls, self._state, self._config)
        await work.load()
        message = None
        if reply is None:
            message = await work.advance()
        else:
            # No step runs now: what a model said must be saved before anything is sent on its strength.
            step = sent_so_far(self._state, "judge", "mend")[-1]["payload"]["step"]
            if isinstance(reply, str):
                work.give_up(step, reply)
            elif reply["intent"] == "judged":
                work.judged(step, reply["payload"]["value"])
            else:
                work.mended(step, reply["payload"].get("args"))
        self._set(**await work.update())
        if message:
            self._send(message)
        else:
            self._next.append(REACH)

    async def _search(self, query: str) -> list[str]:
        gateway, only, caller = self._access.gateway, self._access.only, self._access.caller(self._config)
        # Which of them could answer now takes far longer to find out, and the planner does that anyway.
        if not to_show([spec for spec in gateway.specs(only) if gateway.permits(spec, caller)], only, ())[1]:
            return []
        return [spec.name for spec in await in_thread(gateway.search, query[:2_000], _FOUND_AT_ONCE, caller, only)]

    def _tell(self, recipient: str, intent: str, payload: Any) -> None:
        self._send(AgentMessage(REACH, recipient, intent, payload, task_id=self._state["task"]["id"]))

    def _send(self, message: AgentMessage) -> None:
        delivery = _ROUTER.deliver([message], *this_turn(self._state, "messages"))
        self._note(delivery.transcript)
        self._next += [each["recipient"] for each in delivery.delivered if each["recipient"] in ROLES]

    def _note(self, messages: list[Message]) -> None:
        self._update["transcript"] += messages
        self._state["transcript"] = add_to_transcript(self._state["transcript"], messages)

    def _set(self, **values: Any) -> None:
        self._update |= values
        self._state.update(values)  # type: ignore[typeddict-item]
