"""The connector for `protocol: agent`, a remote agent that speaks A2A."""

from dataclasses import replace

from a2a.types import AgentCard, AgentSkill
from pydantic import Field
from yarl import URL

from langchain_reach.config.documents import TooLarge
from langchain_reach.connectors.agent.card import Interface, card_url, read_card
from langchain_reach.connectors.agent.remote import RemoteSkill, RemoteTask
from langchain_reach.connectors.agent.settings import AgentTool, TaskKeys
from langchain_reach.connectors.agent.waiting import Waiting
from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.discovery import first_answer
from langchain_reach.connectors.entries import entry_for
from langchain_reach.connectors.http.connector import HttpConnector
from langchain_reach.connectors.http.messages import JSON
from langchain_reach.connectors.http.settings import HttpSettings
from langchain_reach.connectors.http.urls import web_url
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background


class AgentSettings(HttpSettings, TaskKeys):
    """`card` is the URL of the agent's card, if that is not at the usual place under `endpoint`."""

    card: str | None = Field(default=None, repr=False)
    tools: dict[str, AgentTool] = Field(default_factory=dict)


class AgentConnector(HttpConnector[AgentSettings]):
    settings_type = AgentSettings

    def __init__(self, target: Target[AgentSettings]) -> None:
        super().__init__(target)
        settings = target.settings
        if not settings.endpoint:
            raise target.error("endpoint", "is required: the URL of the A2A agent")
        self._waiting = Waiting()
        self._cards: list[URL] = [card_url(self._client.base(endpoint)) for endpoint in settings.endpoint]
        if settings.card is not None:
            try:
                self._cards = [web_url(settings.card)]
            except ValueError as error:
                raise target.error("card", str(error)) from None
            target.secrets.add_url(settings.card)

    def operations(self) -> list[Operation]:
        self._client.check_files()
        card, interface = first_answer(self._cards, self._card)
        skills = card.skills or [AgentSkill(id=self.target.name)]
        return [self._operation(card, skill, interface) for skill in skills]

    async def send(self, attempt: Attempt) -> Reply:
        skill: RemoteSkill = attempt.operation.detail
        # The task may outlive the caller's loop. It gets a copy of the attempt: a cancellation takes a moment to
        # reach the other loop, so the pipeline must not go by a `sent` that is still False.
        own = replace(attempt)
        remote = RemoteTask(self._client, skill.task(own))
        return await background.hop(self._waiting.run(own, remote.finish, skill.keys.task_timeout))

    async def aclose(self) -> None:
        await background.hop(self._waiting.aclose())
        await super().aclose()

    def _card(self, url: URL) -> tuple[AgentCard, Interface]:
        try:
            return read_card(background.run(self._client.download(url)), url)
        except TooLarge as error:
            raise ToolFailure(ErrorKind.INVALID_RESULT, str(error)) from None

    def _operation(self, card: AgentCard, skill: AgentSkill, interface: Interface) -> Operation:
        name = skill.id or skill.name or self.target.name
        hint = f"Use your skill: {skill.name or name}" if len(card.skills) > 1 else ""
        takes_json = JSON in (skill.input_modes or card.default_input_modes)
        detail = RemoteSkill(card.name or self.target.name, name, self._keys(name), interface, hint, takes_json)
        examples = f" For example: {'; '.join(skill.examples[:3])}" if skill.examples else ""
        return detail.operation(name, (skill.description or card.description or skill.name) + examples)

    def _keys(self, name: str) -> AgentTool:
        """The tool's entry, over the target's keys. Like `scopes`, a target's `pass_scopes` cannot be loosened."""
        settings = self.target.settings
        _, entry = entry_for(name, settings.tools, settings.prefix) or (name, AgentTool())
        scopes = settings.pass_scopes if entry.pass_scopes is None else entry.pass_scopes
        if scopes and settings.pass_scopes is not None:
            scopes = tuple(scope for scope in scopes if scope in settings.pass_scopes)
        nearest = entry if "task_timeout" in entry.model_fields_set else settings
        return entry.model_copy(update={"pass_scopes": scopes, "task_timeout": nearest.task_timeout})
