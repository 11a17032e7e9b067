"""What the connector of every broker does."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any, ClassVar, Protocol, TypeVar

from langchain_reach.connectors.base import Attempt, Connector, Operation, Target
from langchain_reach.connectors.links import Links
from langchain_reach.connectors.messaging.declared import NOT_A_READ, Declared, Outgoing
from langchain_reach.connectors.messaging.inbox import Inbox
from langchain_reach.connectors.messaging.settings import BrokerSettings
from langchain_reach.connectors.messaging.topics import TopicRules
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.templates import references

S = TypeVar("S", bound=BrokerSettings)


class Subscription(Protocol):
    async def opened(self) -> Inbox[Any]:
        """Its inbox, once the broker is known to be there."""


def last_moment(attempt: Attempt) -> float:
    """When to stop waiting, so as to give an answer of our own before the pipeline's timeout."""
    return monotonic() + attempt.timeout - min(attempt.timeout / 5, 0.5)


class BrokerConnector(Connector[S]):
    lists_offline = True
    topic_rules: ClassVar[TopicRules]

    def __init__(self, target: Target[S]) -> None:
        super().__init__(target)
        settings = target.settings
        if not settings.endpoint:
            raise target.error("endpoint", "is required: the broker's host and port")
        if settings.auth and any(references([settings.auth.username, settings.auth.password])):
            raise target.error("auth", "takes no {{…}} reference, since all callers share a broker's connection")
        for holder in (settings.auth, settings.tls):
            target.secrets.add(holder.password if holder else None)
        self.links = Links()
        self._declared = [Declared(target, name, tool, self.topic_rules) for name, tool in settings.tools.items()]

    def operations(self) -> list[Operation]:
        return [tool.operation for tool in self._declared]

    async def send(self, attempt: Attempt) -> Reply:
        attempt.sent = False
        declared: Declared = attempt.operation.detail
        tool = declared.tool
        if tool.publish:
            return await self.publish(attempt, declared.message(attempt))
        if not attempt.spec.writes:
            raise ToolFailure(ErrorKind.REJECTED, f"A policy gives this tool effect: read, but {NOT_A_READ}")
        last = last_moment(attempt)
        with self.subscription(attempt.endpoint or "", declared.topic(attempt), declared) as subscription:
            inbox = await subscription.opened()
            until = min(monotonic() + tool.wait, last)
            chars, limit = attempt.spec.policy.max_chars, self.target.limits.reply_bytes
            return await inbox.take(tool.max_messages, until, chars, limit, attempt.call)

    @abstractmethod
    async def publish(self, attempt: Attempt, message: Outgoing) -> Reply:
        """Return once the broker has acknowledged the message. Sets `attempt.sent` when it leaves."""

    @abstractmethod
    def subscription(self, endpoint: str, topic: str, declared: Declared) -> AbstractContextManager[Subscription]:
        """The lasting subscription of a tool's group to a topic."""

    async def aclose(self) -> None:
        await self.links.aclose()
