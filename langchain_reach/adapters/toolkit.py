"""The tools as a list, and as a `BaseToolkit`."""

from typing import Any

from langchain_core.tools import BaseTool, BaseToolkit
from pydantic import ConfigDict, Field

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.tool import ReachTool
from langchain_reach.adapters.views import is_visible
from langchain_reach.core.errors import ConfigError


def list_tools(access: Access, *, gateway: bool = False) -> list[BaseTool]:
    """`reach_read` comes last in any list that is not empty, as any tool may answer with a handle."""
    pipeline = access.gateway
    if gateway:
        specs = [pipeline.find("reach_search"), pipeline.find("reach_call")]
    else:
        specs = [spec for spec in access.specs() if is_visible(spec, access.only) and pipeline.enabled(spec)]
    return [ReachTool.of(access, spec) for spec in (specs and [*specs, pipeline.find("reach_read")]) if spec]


class ReachToolkit(BaseToolkit):
    """`ReachToolkit(reach=reach)`, with `only` and `caller` as for `Reach.get_tools`."""

    reach: Any = Field(exclude=True)
    only: str | list[str] | None = None
    caller: Any = Field(default=None, exclude=True)

    model_config = ConfigDict(defer_build=True)

    def get_tools(self) -> list[BaseTool]:
        if not hasattr(self.reach, "gateway"):
            raise ConfigError(f"reach= takes a Reach, not {type(self.reach).__name__}.")
        return list_tools(Access.checked(self.reach.gateway, self.only, self.caller))
