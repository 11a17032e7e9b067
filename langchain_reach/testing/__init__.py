"""Stand-ins for tests: a chat model that follows a script, and a clock that takes no time."""

from langchain_reach.testing.clock import ManualClock
from langchain_reach.testing.model import ScriptedModel
from langchain_reach.testing.script import Request, ScriptError, tool_call

__all__ = ["ManualClock", "Request", "ScriptError", "ScriptedModel", "tool_call"]
