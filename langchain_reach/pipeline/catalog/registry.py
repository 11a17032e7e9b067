"""The tools of a `Reach`, by name."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from langchain_reach.core.errors import ConfigError
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.mistakes import link_mistakes
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.schemas.names import distinct_name, legal_name

RESERVED = ("reach_read", "reach_search", "reach_call")


class Registry:
    """One thread at a time adds to it; any may read it."""

    def __init__(self) -> None:
        self.tools: dict[str, Tool] = {}  # by declared name
        self.by_name: dict[str, Tool] = {}  # by that, and by the name that models use
        self._alike: dict[str, list[str]] = {}  # declared names, by their legal form

    def add(self, tools: Iterable[Tool]) -> None:
        """Add all of them or, on a `ConfigError`, none."""
        new: dict[str, Tool] = {}
        for tool in tools:
            name = tool.spec.declared_name
            if legal_name(name) in RESERVED:
                raise ConfigError(f"{_origin(tool)}: the name {name!r} belongs to a built-in tool.")
            if other := new.get(name) or self.tools.get(name):
                raise ConfigError(
                    f"{_origin(tool)}: there is already a tool named {name!r}, from {other.spec.target}. "
                    "Rename one, or give its target a prefix."
                )
            new[name] = tool
        self._check_links(new)
        for name, tool in new.items():
            self.tools[name] = tool
            self._name(name)

    def swap(self, system: System, tool: Tool) -> bool:
        """Put a tool in the place of a system's tool of that name. False if other tools' links might then break."""
        name = tool.spec.declared_name
        old = self.tools.get(name)
        if old is None or old.system is not system or old.spec.writes != tool.spec.writes:
            return False
        self._check_links({name: tool})
        tool.spec = replace(tool.spec, name=old.spec.name)
        self.tools[name] = self.by_name[name] = self.by_name[old.spec.name] = tool
        return True

    def _check_links(self, new: dict[str, Tool]) -> None:
        for tool in new.values():
            for key, problem in link_mistakes(tool.spec, partial(self._spec, new)):
                raise tool.system.connector.target.error(f"tools.{tool.spec.declared_name}.{key}", problem)

    def _spec(self, new: dict[str, Tool], name: str) -> ToolSpec | None:
        tool = new.get(name) or self.by_name.get(name)
        return tool.spec if tool else None

    def _name(self, declared: str) -> None:
        """Names that would collide all get a hash, so that none depends on the order of declaration."""
        plain = legal_name(declared)
        alike = self._alike.setdefault(plain, [])
        alike.append(declared)
        if plain not in alike:
            self.by_name.pop(plain, None)
        for each in alike:
            tool = self.tools[each]
            name = plain if len(alike) == 1 or each == plain else distinct_name(each)
            if name != tool.spec.name:
                tool = self.tools[each] = replace(tool, spec=replace(tool.spec, name=name), chain=None)
            self.by_name[each] = self.by_name[name] = tool


def _origin(tool: Tool) -> str:
    return tool.system.connector.target.origin
