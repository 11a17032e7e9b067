"""Drives the REST connector with no pipeline above it."""

from pathlib import Path

import pytest

from langchain_reach.connectors.base import Attempt, Target
from langchain_reach.connectors.rest import RestConnector
from langchain_reach.core.call import Call
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.limits import Limits
from langchain_reach.core.policy import combine
from langchain_reach.core.secrets import Secrets
from langchain_reach.core.spec import ToolSpec


class Rest:
    """A target with one tool. `tool` holds the tool's keys, and the other keywords are the target's."""

    def __init__(self, url, request="GET /x", tool=None, limit=50_000_000, **keys):
        tools = {"t": {"request": request, **(tool or {})}}
        settings = RestConnector.settings_type(protocol="rest", endpoint=url, tools=tools, **keys)
        self.url, self.secrets = url, Secrets()
        self.connector = RestConnector(Target("s", settings, Path(), "s", Limits(reply_bytes=limit), self.secrets))
        (self.operation,) = self.connector.operations()
        policy = combine([settings, settings.tools["t"]])
        self.spec = ToolSpec("t", "t", "", "s", policy.effect or self.operation.effect, {}, policy)

    async def send(self, args=None, timeout=5, **call):
        self.attempt = Attempt(self.operation, self.spec, args or {}, self.url, timeout, Call("t", args, **call))
        return await self.connector.send(self.attempt)

    async def fail(self, args=None, **call):
        with pytest.raises(ToolFailure) as caught:
            await self.send(args, **call)
        return caught.value

    def masked(self, text):
        return self.secrets.clean(text, self.attempt.call.secrets)
