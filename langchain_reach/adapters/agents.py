"""The reach node among several agents: it runs their tool calls, and delivers their messages."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import END
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages
from langgraph.types import Command

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.history import messages_of
from langchain_reach.adapters.node import ReachNode, side_by_side
from langchain_reach.adapters.routing import Intents, Router, Routes, this_turn
from langchain_reach.core.errors import ConfigError, ReachError
from langchain_reach.core.message import REACH


def node_for(access: Access, messages_key: str, routes: Routes | None, intents: Intents | None) -> ReachNode:
    if routes is not None:
        return RoutingNode(access, messages_key, Router(routes, intents))
    if intents is not None:
        raise ConfigError("intents= needs routes=, which says who may send to whom.")
    return ReachNode(access, messages_key)


class RoutingNode(ReachNode):
    """Goes on to each agent that has a new message, or results of its calls. With neither, the run ends."""

    def __init__(self, access: Access, messages_key: str, router: Router) -> None:
        super().__init__(access, messages_key)
        self._router = router

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if not (hasattr(input, "transcript") or (isinstance(input, dict) and "transcript" in input)):
            raise ReachError("With routes=, the graph's state needs a transcript: use langchain_reach.AgentsState.")
        turn, past = this_turn(input, self._key)
        sent = [each for each in messages_of(input, "transcript") if "status" not in each]
        delivery = self._router.deliver(sent, turn, past)
        said, commands, callers = await self._answer_calls(input, config)
        for agent, reason in delivery.stuck.items():
            said.append(
                AIMessage(f"I stopped, because {agent} kept sending a message that was refused. {reason}", name=REACH)
            )
        agents = dict.fromkeys([*callers, *(each["recipient"] for each in delivery.delivered)])
        update = {"transcript": delivery.transcript} | ({self._key: said} if said else {})
        command: Command[Any] = Command(
            update=update, goto=[] if delivery.stuck else [name for name in agents if name != END]
        )
        return [command, *commands] if commands else command

    async def _answer_calls(self, state: Any, config: RunnableConfig | None) -> tuple[list[Any], list[Any], list[str]]:
        """The new messages, the tools' own commands, and the agents to return to."""
        messages = list(messages_of(state, self._key))
        places = _unanswered(messages)
        askers = [self._asker(messages[place]) for place in places]

        async def answer(place: int) -> Any:
            seen = messages[: place + 1]
            own = {**state, self._key: seen} if isinstance(state, dict) else state
            return await self._answer(own, seen, config)

        said: list[Any] = []
        commands: list[Any] = []
        callers: list[str] = []
        ordered: Any = messages
        for place, asker, outputs in reversed(
            [*zip(places, askers, await side_by_side(map(answer, places)), strict=True)]
        ):
            own = [each for each in outputs if not isinstance(each, Command)]
            commands += [each for each in outputs if isinstance(each, Command)]
            said += own
            ordered = [*add_messages(ordered[: place + 1], own), *ordered[place + 1 :]]
            stopped = own and isinstance(own[-1], AIMessage) and not own[-1].tool_calls
            if not stopped and not any(isinstance(each, Command) and each.goto for each in outputs):
                callers.append(asker)
        if places and places != [len(messages) - 1]:
            # Providers want each result right after its call, and agents that ran side by side spoke in between.
            said = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *ordered]
        return said, commands, callers

    def _asker(self, message: AIMessage) -> str:
        if message.name in self._router.agents:
            return str(message.name)
        raise ReachError(
            "With routes=, a message with tool calls needs the name of its agent, to which the results return: "
            f"set reply.name to one of {', '.join(name for name in self._router.agents if name != END)}."
        )


def _unanswered(messages: Sequence[Any]) -> list[int]:
    """Where the messages stand whose calls are still to be run."""
    places = []
    for place in range(len(messages) - 1, -1, -1):
        message = messages[place]
        if isinstance(message, HumanMessage | ToolMessage):
            break
        if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
            places.append(place)
    return places[::-1]
