"""Checking the messages that agents send to each other, and deciding who runs next.

The node marks each message of the transcript with a `status` (`delivered` or `refused`), the `turn` of the user
that it belongs to, and the `round` in which it was handled.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.constants import END
from langgraph.graph.message import add_messages
from pydantic import BaseModel, ValidationError
from typing_extensions import TypedDict

from langchain_reach.adapters.history import messages_of
from langchain_reach.core.errors import ConfigError, ReachError, did_you_mean, require
from langchain_reach.core.message import REACH, REFUSED, AgentMessage, add_to_transcript
from langchain_reach.schemas import wording
from langchain_reach.schemas.encoding import dumps, to_data
from langchain_reach.schemas.validation import Validator

Message = dict[str, Any]
Routes = Mapping[str, Iterable[str]]
Intents = Mapping[str, type[BaseModel] | None]

#: How many times in a row an agent's messages are sent back to it.
MOST_RETURNS = 2


class AgentsState(TypedDict):
    """The state of a graph whose agents exchange `AgentMessage`s. Subclass it to add keys."""

    messages: Annotated[list[AnyMessage], add_messages]
    transcript: Annotated[list[dict[str, Any]], add_to_transcript]


def inbox(state: Any, agent: str, *, messages_key: str = "messages") -> list[Message]:
    """What an agent is to work on: the messages last delivered to it, then any refusal of its answer to them."""
    return _inbox(this_turn(state, messages_key)[1], agent)


def this_turn(state: Any, messages_key: str) -> tuple[str | None, list[Message]]:
    """The id of the user's last message, and the messages that were handled since."""
    said = (each.id for each in reversed(messages_of(state, messages_key)) if isinstance(each, HumanMessage))
    turn = next(said, None)
    return turn, [each for each in messages_of(state, "transcript") if "status" in each and each.get("turn") == turn]


def _inbox(past: Sequence[Message], agent: str) -> list[Message]:
    got = [each for each in past if each["recipient"] == agent and each["status"] == "delivered"]
    work = [each for each in got if each["intent"] != REFUSED]
    latest = [each for each in work if each["round"] == work[-1]["round"]]
    return latest + [each for each in got[-1:] if each["intent"] == REFUSED]


@dataclass
class Delivery:
    """`stuck` has the reason for each agent whose messages were refused too often to be sent back again."""

    transcript: list[Message] = field(default_factory=list)
    stuck: dict[str, str] = field(default_factory=dict)

    @property
    def delivered(self) -> list[Message]:
        return [each for each in self.transcript if each["status"] == "delivered"]


class Router:
    def __init__(self, routes: Routes, intents: Intents | None = None) -> None:
        if not isinstance(routes, Mapping) or not routes:
            raise ConfigError("routes= takes a mapping from each agent to those it may send to.")
        for name, to in routes.items():
            require(f"routes[{name!r}]", to, Iterable, "the names of the agents that it may send to")
        require("intents=", intents, Mapping | None, "a mapping from each intent to the pydantic class of its payload")
        self.routes = {name: (to,) if isinstance(to, str) else tuple(to) for name, to in routes.items()}
        self.agents = list(dict.fromkeys([*self.routes, *(to for each in self.routes.values() for to in each)]))
        self._intents = intents
        for name, model in (intents or {}).items():
            if name == REFUSED:
                raise ConfigError(f"intents: {REFUSED!r} is the node's own intent. Choose another name.")
            if not (model is None or (isinstance(model, type) and issubclass(model, BaseModel))):
                raise ConfigError(f"intents.{name}: expected a pydantic model class, or None for any payload.")

    def deliver(
        self,
        sent: Sequence[Message],
        turn: str | None,
        past: Sequence[Message],
        vet: Callable[[Message], Any] = lambda message: message["payload"],
    ) -> Delivery:
        """Handle new messages. An agent's are delivered all or none, so that sending them again doubles nothing.

        Args:
            vet: A last check, which returns the payload to deliver or raises a `ReachError`.
        """
        marks = {"turn": turn, "round": past[-1]["round"] + 1 if past else 1}
        delivery = Delivery()
        for sender in dict.fromkeys(str(each.get("sender")) for each in sent):
            if sender not in self.agents:
                raise ReachError(
                    f"{sender!r} sent a message, but is not in routes=.{did_you_mean(sender, self.agents)}"
                )
            own = [{**_BLANK, **each, **marks} for each in sent if each.get("sender") == sender]
            try:
                accepted: list[Message] = []
                for message in own:
                    checked = self._checked(message, past, accepted)
                    accepted.append(checked | {"payload": vet(checked), "status": "delivered"})
                delivery.transcript += accepted
            except ReachError as error:
                delivery.transcript += [each | {"status": "refused"} for each in own]
                times = _returns_in_a_row(past, sender) + 1
                if times > MOST_RETURNS:
                    delivery.stuck[sender] = str(error)
                    continue
                payload = {"reason": str(error), "messages": own, "times": times}
                back = AgentMessage(REACH, sender, REFUSED, payload, task_id=own[0]["task_id"])
                delivery.transcript.append({**back, **marks, "status": "delivered"})
        return delivery

    def _checked(self, message: Message, past: Sequence[Message], beside: Sequence[Message]) -> Message:
        sender, recipient, intent = message["sender"], message["recipient"], message["intent"]
        if recipient not in (allowed := self.routes.get(sender, ())):
            names = ", ".join("END" if name == END else name for name in allowed)
            raise ReachError(f"{sender} may not send to {recipient!r}. It may send to: {names or 'no one'}.")
        if not isinstance(intent, str) or intent == REFUSED or (self._intents and intent not in self._intents):
            raise ReachError(f"There is no intent {intent!r}. The intents are: {', '.join(self._intents or ())}.")
        payload = _as_intended(message["payload"], (self._intents or {}).get(intent), intent)
        if message["expects"] is not None:
            try:
                Validator(message["expects"])
            except ConfigError as error:
                raise ReachError(f"expects is not a JSON Schema: {error}") from None

        asked = _question_for(message, past, beside)
        if asked and asked["expects"] is not None and (problems := Validator(asked["expects"]).problems(payload)):
            raise ReachError(f"The payload is not what {recipient} expects: {'; '.join(problems)}")
        about = asked or next(iter(_inbox(past, sender)), message)
        task_id = message["task_id"] or about["task_id"] or message["id"]
        return message | {"payload": payload, "task_id": task_id} | ({"reply_to": asked["id"]} if asked else {})


_BLANK = dict.fromkeys(("task_id", "recipient", "intent", "payload", "expects"))


def _returns_in_a_row(past: Sequence[Message], agent: str) -> int:
    for each in reversed(past):
        if each["status"] == "delivered" and agent in (each["sender"], each["recipient"]):
            return int(each["payload"]["times"]) if each["intent"] == REFUSED else 0
    return 0


def _as_intended(payload: Any, model: type[BaseModel] | None, intent: str) -> Any:
    if model is None:
        return to_data(payload)
    try:
        checked = model.model_validate_json(dumps({} if payload is None else payload))
    except ValidationError as error:
        problems = (f"{wording.field(each['loc'], 'payload')}: {each['msg']}" for each in error.errors()[:10])
        raise ReachError(f"The payload does not fit {intent!r}: {'; '.join(problems)}") from None
    return checked.model_dump(mode="json", by_alias=True)


def _question_for(reply: Message, past: Sequence[Message], beside: Sequence[Message]) -> Message | None:
    """The oldest message from this one's recipient that still awaits an answer."""
    answered = {each.get("reply_to") for each in (*past, *beside)}
    current = {each["id"] for each in _inbox(past, reply["sender"])}
    for each in past:
        between = (each["sender"], each["recipient"]) == (reply["recipient"], reply["sender"])
        waiting = each["status"] == "delivered" and each["id"] not in answered and each["intent"] != REFUSED
        # One that expects nothing is open only while the agent is working on it.
        asks = each["expects"] is not None or each["id"] in current
        if between and waiting and asks and reply["task_id"] in (None, each["task_id"]):
            return each
    return None
