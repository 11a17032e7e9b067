"""A tool that `publish` or `receive` declares, and the message for one of its calls."""

from typing import Any, NamedTuple

from langchain_reach.connectors.base import Attempt, Operation, Target
from langchain_reach.connectors.http.escaping import refusal, spell
from langchain_reach.connectors.http.templates import checked_references, fill, scope_of
from langchain_reach.connectors.messaging.settings import BrokerTool
from langchain_reach.connectors.messaging.topics import Topic, TopicRules
from langchain_reach.core.errors import did_you_mean
from langchain_reach.core.templates import Path
from langchain_reach.schemas.encoding import dumps

NOT_A_READ = "a receive consumes messages, so it cannot be a read: a cache or a fallback would drop or repeat them."


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    extras: dict[str, Any]


def encoded(name: str, value: Any) -> bytes:
    try:
        return spell(value).encode()
    except UnicodeEncodeError:
        raise refusal(name, "holds a broken Unicode character") from None


class Declared:
    """Does once all that does not depend on a call. Raises `ConfigError`."""

    def __init__(self, target: Target[Any], name: str, tool: BrokerTool, rules: TopicRules) -> None:
        self.tool = tool
        self.group = tool.group or f"reach.{target.name}.{name}"
        verb, topic = ("publish", tool.publish) if tool.publish else ("receive", tool.receive or "")
        self._templates = {"json": tool.body, "text": tool.text, **tool.extras()}
        schema = tool.declared_schema() or {"type": "object", "properties": {}}
        declared = set(schema.get("properties", ()))
        known = {*declared, *target.bound, *tool.bind, *target.settings.bind}

        paths: list[Path] = []
        for key, template in {verb: topic, **self._templates}.items():
            for path in checked_references(target, f"tools.{name}.{key}", template):
                if path[0] == "args" and path[1] not in known:
                    problem = f"{path[1]!r} is in neither args nor bind.{did_you_mean(path[1], known)}"
                    raise target.error(f"tools.{name}.{key}", problem)
                paths.append(path)
        self._of_caller = tuple(path for path in paths if path[0] == "caller")
        self._used = frozenset(path[1] for path in paths if path[0] == "args")
        try:
            self._topic = Topic(topic, rules, receives=verb == "receive")
        except ValueError as error:
            raise target.error(f"tools.{name}.{verb}", str(error)) from None

        takes_rest = tool.publish and tool.text is None and isinstance(tool.body, dict | None)
        rest = declared - self._used
        for unused in sorted(rest & set(tool.body or ()) if takes_rest else rest):
            raise target.error(f"tools.{name}.args", f"{unused!r} would never be sent, as no template uses it")
        if tool.receive and (tool.effect or target.settings.effect) == "read":
            raise target.error(f"tools.{name}.effect", NOT_A_READ)
        if tool.publish:
            self.operation = Operation(name, f"Publish a message to {topic}.", schema, "write", None, self, True)
        else:
            # In the ledger, so that a replay gets the same batch; idempotent, so that a crash does not block it.
            description = f"Take the next messages from {topic}. Each is given once."
            self.operation = Operation(name, description, schema, "idempotent", None, self, True)

    def topic(self, attempt: Attempt) -> str:
        return self._topic.fill(scope_of(attempt, self._of_caller))

    def message(self, attempt: Attempt) -> Outgoing:
        scope = scope_of(attempt, self._of_caller)
        topic, filled = self._topic.fill(scope), fill(self._templates, scope)
        if self.tool.text is None and isinstance(self.tool.body, dict | None):
            rest = {name: value for name, value in attempt.args.items() if name not in self._used}
            bound = {name: rest[name] for name in attempt.spec.policy.bind if name in rest}
            return Outgoing(topic, dumps({**rest, **(filled["json"] or {}), **bound}).encode(), filled)
        key = "json" if self.tool.text is None else "text"
        if filled.get(key) is None:
            raise refusal(", ".join(sorted(self._used)), "the message is made of these, so each needs a value")
        return Outgoing(topic, encoded(key, filled[key] if key == "text" else dumps(filled[key])), filled)
