"""Making tools of a system's operations: choosing them, laying the policies over them, and checking the result."""

from collections.abc import Collection, Sequence
from typing import Any

from langchain_reach.config.settings import Settings, TargetSettings, ToolSettings
from langchain_reach.connectors.base import Operation
from langchain_reach.core.errors import did_you_mean
from langchain_reach.core.policy import Effect, Policy, combine, given, merged_keys
from langchain_reach.core.selection import Selection, is_glob
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.mistakes import find_mistake
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Services
from langchain_reach.schemas.names import legal_name

_LIMITS = ("concurrency", "rate_limit", "cost_limit")


class Declarer:
    """Holds the layers that apply to every target: `defaults` and `policies`."""

    def __init__(self, settings: Settings, services: Services) -> None:
        self._defaults = settings.defaults
        self._exact = settings.policies
        self._globs = [(Selection(name), policy) for name, policy in settings.policies.items() if is_glob(name)]
        self._services = services

    def tools(self, system: System, operations: Sequence[Operation]) -> list[Tool]:
        target = system.connector.target
        settings: TargetSettings = target.settings
        include, exclude = Selection(settings.include or "*"), Selection(settings.exclude)
        unused = dict(settings.tools)
        # A name in `policies` speaks for a target only if it is that name: `f*` is not meant for all functions.
        whole = Policy.model_construct(**merged_keys([settings, self._exact.get(target.name, settings)]))
        shared = combine([self._defaults, whole])
        tools = []
        for operation in operations:
            name = settings.prefix + operation.name
            names = (name, legal_name(name), operation.name, legal_name(operation.name))
            entries = [(key, unused.pop(key)) for key in names if key in unused]
            if include.matches(*names) and not exclude.matches(*names):
                tools.append(self._tool(system, operation, names, entries, (whole, shared)))
        for key in unused if system.problem is None else ():
            near = did_you_mean(key, [operation.name for operation in operations])
            raise target.error(f"tools.{key}", f"the target has no such tool.{near}")
        return tools

    def _tool(
        self,
        system: System,
        operation: Operation,
        names: Sequence[str],
        entries: list[tuple[str, ToolSettings]],
        wider: tuple[Policy, Policy],
    ) -> Tool:
        """`wider` is what is said of the whole target, alone and over the defaults."""
        target, (whole, shared) = system.connector.target, wider
        key, entry = entries[-1] if entries else (operation.name, None)
        exact = [self._exact[name] for name in dict.fromkeys(names[:2]) if name in self._exact]
        nearer = [policy for choice, policy in self._globs if choice.matches(*names[:2])]
        nearer += [*exact, *(layer for _, layer in entries)]
        policy = combine([self._defaults, whole, *nearer]) if nearer else shared
        if operation.policy:
            policy = _over(operation.policy, [self._defaults, whole, *nearer])

        schema = (entry and entry.declared_schema()) or operation.input_schema
        known = {*schema.get("properties", ()), *operation.injected}
        policy = _fitted(policy, operation, known, system.connector.sends_idempotency_key)
        effect = _effect(operation, self._defaults, combine([whole, *nearer]) if nearer else whole)
        keyed = operation.header_arguments.get((policy.idempotency_header or "").lower()) if effect != "read" else None
        spec = ToolSpec(
            name=names[1],
            declared_name=names[0],
            description=(entry and entry.description) or operation.description or operation.name,
            target=target.name,
            effect=effect or "write",
            assumed=effect is None,
            input_schema=_without(schema, [*policy.bind, keyed] if keyed else policy.bind),
            output_schema=policy.output_schema or (None if policy.select else operation.output_schema),
            policy=policy,
            injected=operation.injected,
            tool_fields=operation.tool_fields,
            pretence=self._services.modes.pretence(policy),
        )
        own = combine([*exact, *(layer for _, layer in entries)])
        if mistake := find_mistake(spec, own, known, check_schema=bool(entry and entry.declared_schema())):
            raise target.error(f"tools.{key}.{mistake[0]}", mistake[1])

        own_limits = {name: value for layer in nearer for name, value in given(layer).items() if name in _LIMITS}
        shared_limits = {
            name: getattr(shared, name) for name in _LIMITS if name not in own_limits or name in whole.model_fields_set
        }
        return Tool(spec, operation, system, self._services, own_limits, shared_limits)


def _over(own: Policy, layers: list[Policy]) -> Policy:
    """The system's times go together: its long `timeout` must not stretch the user's `deadline`."""
    times = {"timeout", "deadline"}
    ignored = times if any(times & layer.model_fields_set for layer in layers) else set()
    kept = {key: value for key, value in given(own).items() if key not in ignored}
    return combine([Policy.model_construct(**kept), *layers])


def _effect(operation: Operation, defaults: Policy, nearer: Policy) -> Effect | None:
    """`defaults` speak for tools that say nothing. They never turn what the protocol calls a write into a read."""
    return nearer.effect or operation.effect or defaults.effect


def _fitted(policy: Policy, operation: Operation, known: set[str], sends_key: bool) -> Policy:
    """Drop what a wider layer sets and this tool cannot take."""
    changes: dict[str, Any] = {}
    if policy.bind and not operation.takes_any:
        changes["bind"] = {name: value for name, value in policy.bind.items() if name in known}
    if policy.idempotency_header and not sends_key:
        changes["idempotency_header"] = None
    return policy.model_copy(update=changes) if changes else policy


def _without(schema: dict[str, Any], bound: Collection[str]) -> dict[str, Any]:
    if not bound:
        return schema
    return {
        **schema,
        "properties": {name: member for name, member in schema.get("properties", {}).items() if name not in bound},
        "required": [name for name in schema.get("required", ()) if name not in bound],
    }
