"""What the team keeps, and what its agents may say to each other."""

from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.constants import END
from langgraph.graph.message import add_messages
from pydantic import BaseModel
from typing_extensions import TypedDict

from langchain_reach.adapters.routing import AgentsState, Intents, Routes
from langchain_reach.core.message import REACH

PLANNER, EXECUTOR, REVIEWER = ROLES = ("planner", "executor", "reviewer")

Status = Literal["done", "needs_input", "partial", "failed"]


class TeamInput(TypedDict):
    """All that a client can give. The rest of the state is the team's own."""

    messages: Annotated[list[AnyMessage], add_messages]


class TeamOutput(AgentsState):
    """`plan`, `results` and `status` are those of the latest turn. `status` is None until that is over."""

    plan: dict[str, Any] | None
    results: dict[str, dict[str, Any]]
    status: Status | None


class Task(TypedDict):
    """The reach node's notes on the turn under way."""

    id: str
    asked: str  # stands for the message that began it
    who: str
    run: str | None  # the id of the plan that is being carried out
    calls: int
    found: list[str]  # by searches, latest first
    unfinished: str  # the writes of an earlier turn that never got its answer
    untold: str  # the same, for the user


class TeamState(TeamOutput):
    task: Task


class Search(BaseModel):
    query: str


class Draft(BaseModel):
    text: str
    question: bool = False


class Objection(BaseModel):
    """`wrong` says that the draft must not reach the user as it is."""

    reason: str
    draft: str
    wrong: bool


class Answer(BaseModel):
    text: str
    status: Status


ROUTES: Routes = {
    REACH: (PLANNER, EXECUTOR, REVIEWER),
    PLANNER: (EXECUTOR, REVIEWER, REACH),
    EXECUTOR: (REACH, REVIEWER),
    REVIEWER: (PLANNER, EXECUTOR, END),
}
INTENTS: Intents = {
    **dict.fromkeys(("task", "found", "plan", "run", "judge", "judged", "mend", "mended", "results", "no_plan")),
    "search": Search,
    "draft": Draft,
    "redraft": Objection,
    "replan": Objection,
    "answer": Answer,
}


def sent_so_far(state: TeamState, *intents: str) -> list[dict[str, Any]]:
    """This task's delivered messages of some intents."""
    own = (each for each in state["transcript"] if str(each["task_id"]).startswith(state["task"]["id"]))
    return [each for each in own if each["intent"] in intents and each.get("status") == "delivered"]
