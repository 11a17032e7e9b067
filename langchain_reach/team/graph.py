"""Putting the team together."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Protocol, get_args

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.constants import END, START
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph

from langchain_reach.adapters.access import Access, CallerSource, Only
from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.core.gateway import Gateway
from langchain_reach.core.message import REACH, AgentMessage
from langchain_reach.runtime import background
from langchain_reach.team import desk, executor, planner
from langchain_reach.team import reviewer as reviewing
from langchain_reach.team.models import Method, Voice, chat_model
from langchain_reach.team.state import EXECUTOR, PLANNER, REVIEWER, ROLES, TeamInput, TeamOutput, TeamState


class HasGateway(Protocol):
    @property
    def gateway(self) -> Gateway: ...


def create_team(
    model: BaseChatModel | str,
    reach: HasGateway,
    *,
    models: Mapping[str, BaseChatModel | str] | None = None,
    instructions: Mapping[str, str] | str | None = None,
    reviewer: bool = True,
    only: Only = None,
    caller: CallerSource = None,
    max_rounds: int = 2,
    max_calls: int = 2_000,
    structured_output: Method = "auto",
    checkpointer: Any = None,
    store: Any = None,
    context_schema: type[Any] | None = None,
    name: str = "team",
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A graph in which a planner, an executor and a reviewer answer the user's last message with a `Reach`'s tools.

    Args:
        model: A chat model, or the name of one for `ChatOpenAI`.
        models: Another model for `planner`, `executor` or `reviewer`.
        instructions: Added to the prompts: one text for all roles, or a text by role.
        reviewer: With False, drafts are checked in code only, which saves a model call.
        max_rounds: How often, in one turn, the reviewer may ask for a new draft or a new plan.
        max_calls: The most tool calls in one turn. Undos are always made.
        structured_output: `json_schema` for constrained decoding, or `function_calling`.
        checkpointer: Needed for approvals, for resuming, and for follow-up turns on a thread.
    """
    if not hasattr(reach, "gateway"):
        raise ConfigError(f"create_team(model, reach) takes a Reach, not a {type(reach).__name__}: use Reach(tools).")
    told = dict.fromkeys(ROLES, instructions) if isinstance(instructions, str) else dict(instructions or {})
    for option, role in [*(("models", role) for role in models or ()), *(("instructions", role) for role in told)]:
        if role not in ROLES:
            raise ConfigError(f"{option}: the roles are {', '.join(ROLES)}, not {role!r}.{did_you_mean(role, ROLES)}")
    if structured_output not in get_args(Method):
        raise ConfigError(f"structured_output is one of {', '.join(get_args(Method))}, not {structured_output!r}.")
    for option, number, least in (("max_rounds", max_rounds, 0), ("max_calls", max_calls, 1)):
        if not isinstance(number, int) or number < least:
            raise ConfigError(f"{option} must be a whole number of at least {least}, not {number!r}.")

    access, shared = Access.checked(reach.gateway, only, caller), chat_model(model)
    voices = {
        role: Voice(chat_model((models or {}).get(role, shared)), told.get(role, ""), structured_output)
        for role in ROLES
    }
    critic = voices[REVIEWER] if reviewer else None
    agents = {
        PLANNER: partial(planner.plan, voices[PLANNER], access),
        EXECUTOR: partial(executor.execute, voices[EXECUTOR], access),
        REVIEWER: partial(reviewing.review, critic, max_rounds, [*told.values()], access),
    }
    builder = StateGraph(TeamState, context_schema, input_schema=TeamInput, output_schema=TeamOutput)
    builder.add_node(REACH, _Node(partial(desk.serve, access, max_calls, [*told.values()])), destinations=(*ROLES, END))
    builder.add_edge(START, REACH)
    for role, agent in agents.items():
        builder.add_node(role, _Node(agent))
        builder.add_edge(role, REACH)
    return builder.compile(checkpointer, store=store, name=name)


class _Node(Runnable[TeamState, Any]):
    """An async function as a node that sync graphs can run too."""

    def __init__(self, function: Callable[[TeamState, RunnableConfig], Awaitable[Any]]) -> None:
        self._function = function

    def invoke(self, input: TeamState, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return background.run(self.ainvoke(input, config))

    async def ainvoke(self, input: TeamState, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        output = await self._function(input, ensure_config(config))
        return {"transcript": [dict(output)]} if isinstance(output, AgentMessage) else output
