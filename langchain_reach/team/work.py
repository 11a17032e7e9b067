"""The plan under way, as one run of the team's reach node sees it."""

from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.plans import call_step, checker_of, until_saved
from langchain_reach.core.errors import ErrorKind, ReachError, ToolFailure
from langchain_reach.core.message import REACH, AgentMessage
from langchain_reach.core.templates import Unresolved, references, render
from langchain_reach.plans.literals import literals_of
from langchain_reach.plans.plan import Plan, Step
from langchain_reach.plans.records import OVER, Record, calls_of, failed, record_of, value_of, was_tried
from langchain_reach.plans.run import Run
from langchain_reach.runtime.graph_config import runtime_of
from langchain_reach.schemas.encoding import as_text, dumps
from langchain_reach.schemas.sketch import sketch
from langchain_reach.team import facts, findings, prompts
from langchain_reach.team.keeping import packed, unpacked
from langchain_reach.team.replanning import repeat_of
from langchain_reach.team.schemas import judgement_schema
from langchain_reach.team.state import EXECUTOR, TeamState, sent_so_far

_MENDINGS = 2  # of one step
_MOST_QUESTIONS = 20  # judgements and mendings in one task


def announce(config: RunnableConfig, event: str, **details: Any) -> None:
    """For `stream_mode="custom"`."""
    runtime_of(config).stream_writer({"reach": event, **details})


class Work:
    def __init__(self, access: Access, max_calls: int, state: TeamState, config: RunnableConfig) -> None:
        self._access, self._max_calls, self._state, self._config = access, max_calls, state, config
        self._checker = checker_of(access, config)
        self._task = state["task"].copy()
        self._records = dict(state["results"])
        self._saved = False
        self._loaded: dict[str, Record] = {}
        self._plan = Plan.model_validate(state["plan"])
        self._run = self._new_run()

    def _new_run(self) -> Run:
        return Run(
            self._plan, self._records, self._checker, self._send, saved=True, mendings=_MENDINGS, tell=self._tell
        )

    async def load(self) -> None:
        """Fetch the large parts that may be needed."""
        own = {step.id for step in self._plan.steps}
        left = [step for step in self._plan.steps if self._records.get(step.id, {}).get("status") not in OVER]
        needed = {name for step in left for name in (step.id, *step.needs())}
        for name, record in self._records.items():
            wanted = name in needed or (record.get("writes") and (self._plan.atomic or name not in own))
            if wanted and "kept" in record:
                self._records[name] = await unpacked(record, self._access, self._config)
        self._loaded = dict(self._records)

    async def update(self) -> dict[str, Any]:
        """What the state gets. Results stand in the order of the plan, whichever ended first."""
        place = {step.id: index for index, step in enumerate(self._plan.steps)}
        results = {}
        for name in sorted(self._records, key=lambda name: place.get(name, -1)):
            same = self._records[name] is self._loaded.get(name)
            record = self._state["results"][name] if same else self._records[name]
            results[name] = record if same else await packed(record, self._access, self._config)
        return {"plan": self._plan.as_data(), "results": results, "task": self._task}

    async def advance(self) -> AgentMessage | None:
        """Run a wave. Returns a message for the executor, once nothing more can be done without it."""
        if await self._run.wave() and self._run.has_wave():
            return None
        for step in self._plan.steps:
            if self._records.get(step.id, {}).get("status") == "refused":
                args = sketch(step.args, 4_000)
                return self._question(step, "mend", {"tool": step.tool, "args": args})
        for step in self._run.ready():
            return self._judgement(step)
        if self._run.has_wave():
            return None
        self._task["run"] = None
        wrote = any(was_tried(self._records[step.id]) for step in self._plan.steps)
        return AgentMessage(REACH, EXECUTOR, "results", {"wrote": wrote}, task_id=self._task["id"])

    def _judgement(self, step: Step) -> AgentMessage | None:
        calls = self._run.arguments(step)
        if isinstance(calls, dict):
            self._run.finish(step, calls | {"status": "failed"} if "error" in calls else calls)
            return None
        scope = {name: value_of(self._records[name]) for name in step.needs()}
        try:
            question = render(f"{step.judge} ", scope, lambda value: as_text(sketch(value, 4_000)))
        except Unresolved as error:
            self.give_up(step.id, str(error))
            return None
        given = dumps(sketch(calls[0], 4_000)) if calls[0] else ""
        self._tell(step, None)
        return self._question(step, "judge", {"question": (question + given).strip()}, judgement_schema(step.expects))

    def _question(self, step: Step, intent: str, payload: dict[str, Any], expects: Any = None) -> AgentMessage | None:
        if len(sent_so_far(self._state, "judge", "mend")) >= _MOST_QUESTIONS:
            self.give_up(step.id, f"a task may use the executor's model for {_MOST_QUESTIONS} steps")
            return None
        task_id = f"{self._task['run']}/{step.id}"
        return AgentMessage(REACH, EXECUTOR, intent, {"step": step.id, **payload}, expects=expects, task_id=task_id)

    def _step(self, name: str) -> Step:
        return next(step for step in self._plan.steps if step.id == name)

    def judged(self, name: str, value: Any) -> None:
        self._run.finish(self._step(name), {"tool": None, "status": "done", "text": dumps(value), "value": value})

    def give_up(self, name: str, why: str) -> None:
        step = self._step(name)
        record = self._records.get(name) or failed(
            step.tool, ToolFailure(ErrorKind.INVALID_RESULT, f"No answer: {why}")
        )
        self._run.finish(step, record | {"status": "failed"})

    def mended(self, name: str, args: Any) -> None:
        """Put new arguments in a step's place, if they pass the plan's check and a write gains no invented value."""
        step, record = self._step(name), self._records[name]
        try:
            if not isinstance(args, dict) or args == step.args:
                raise ReachError("nothing was changed")
            finished = [each for each, other in self._records.items() if other["status"] == "done"]
            new = self._checker.checked([{**step.model_dump(), "args": args}], finished).steps[0]
        except ReachError as error:
            return self.give_up(name, str(error))
        if self._checker.writes(step) and self._invents(step, new):
            return self.give_up(name, "a value was invented")
        steps = [new if each is step else each for each in self._plan.steps]
        self._plan = Plan(steps=steps, atomic=self._plan.atomic)
        self._run = self._new_run()
        again = {"tool": step.tool, "status": "started", "text": "Mended.", "mended": record["mended"] + 1}
        if "items" in record:
            again["items"] = [item if item and item["status"] == "done" else None for item in record["items"]]
        elif "items" in record.get("kept", {}):
            again["kept"] = record["kept"]
        self._records[name] = again | {key: record[key] for key in ("writes", "achieved") if key in record}
        return None

    def _invents(self, old: Step, new: Step) -> bool:
        changed = [each for key, each in new.args.items() if each != old.args.get(key) and not any(references(each))]
        said = [str(each.text) for each in prompts.spoken(self._state["messages"])]
        evidence = [old.args, *findings.evidence_in(self._records)]
        return bool(changed and facts.check_draft("; ".join(map(as_text, changed)), said, evidence, []))

    async def _send(self, tool: str, args: Any, call_id: str, *, undo: bool = False) -> Record:
        gateway = self._access.gateway
        if not undo:
            if repeat := self._repeat(tool, args):
                return repeat
            if self._task["calls"] >= self._max_calls:
                why = f"Not sent: this task has used its {self._max_calls} calls (max_calls)."
                return failed(tool, ToolFailure(ErrorKind.REJECTED, why))
            self._task["calls"] += 1
        if not self._saved and getattr(gateway.find(tool), "writes", False):
            await until_saved(self._config)
            self._saved = True
        place: dict[str, Any] = {"call_id": call_id, "turn": self._task["run"], "state": self._state}
        call, result = await call_step(self._access, tool, args, self._config, undo=undo, **place)
        record = record_of(result, writes=getattr(gateway.find(result.tool), "writes", False))
        return record | {"edited": [[call.name, call.args]]} if call.edited else record

    def _repeat(self, tool: str, args: Any) -> Record | None:
        spec, own = self._access.gateway.find(tool), {step.id for step in self._plan.steps}
        if spec is None or not spec.writes or own.issuperset(self._records):
            return None
        with suppress(ToolFailure):
            args = literals_of(spec, self._access.gateway.limits).check(args)[0]
        calls = (call for name, each in self._records.items() if name not in own for _, call in calls_of(name, each))
        return repeat_of(spec.name, args, [call for call in calls if call["status"] == "done" and call.get("writes")])

    def _tell(self, step: Step, record: Record | None) -> None:
        if record is None:
            announce(self._config, "step_start", step=step.id, tool=step.tool)
        elif "undo" in record:
            announce(self._config, "undo", step=step.id, tool=step.tool, outcomes=record["undo"])
        else:
            text = sketch(record["text"], findings.ALL_CHARS)
            announce(self._config, "step_end", step=step.id, tool=step.tool, status=record["status"], text=text)
