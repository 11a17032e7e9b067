"""Which calls are real."""

from collections.abc import Callable
from typing import Any, Literal

from langchain_reach.config.load import Loaded
from langchain_reach.connectors.base import Connector
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.policy import Policy, combine
from langchain_reach.pipeline.pretend.offline import Offline
from langchain_reach.pipeline.pretend.recording import Line, Recorder, Replay

Pretence = Literal["mock", "replay"]


class Modes:
    """`mode` speaks for all tools and cannot be overruled; `mock` and `replay` speak for a target or a tool."""

    targets: Callable[[], list[Line]]  # the lines that list remote targets' tools; set once there is a catalog

    def __init__(self, loaded: Loaded) -> None:
        self.mode = loaded.settings.mode
        self._origin = loaded.origin
        self._path = loaded.settings.recording and loaded.folder / loaded.settings.recording
        self._replay: Replay | None = None
        self.recorder = Recorder(self._file(), lambda: self.targets()) if self.mode == "record" else None

    @property
    def is_closed(self) -> bool:
        """Whether nothing at all may leave the process."""
        return self.mode in ("mock", "replay")

    @property
    def replay(self) -> Replay:
        self._replay = self._replay or Replay(self._file())
        return self._replay

    def pretence(self, policy: Policy) -> Pretence | None:
        has_answer = not (policy.mock is None or isinstance(policy.mock, bool))
        if has_answer or self.mode == "mock":
            return "mock"
        if self.mode == "replay" or policy.replay:
            if self.recorder:
                raise ConfigError(f"{self._origin} replay cannot be used with mode: record, which replaces the file.")
            self.replay  # noqa: B018  a missing file is an error now, not at the first call
            return "replay"
        return "mock" if policy.mock else None

    def wrap(self, connector: Connector[Any], loaded: Loaded) -> Connector[Any]:
        """The connector, or a stand-in if none of its tools can be real."""
        settings = connector.target.settings
        wider = (loaded.settings.defaults, settings)
        nearer = (Policy(), *settings.tools.values(), *loaded.settings.policies.values())
        kinds = {self.pretence(combine([*wider, layer])) for layer in nearer}
        if None in kinds:
            return connector
        return Offline(connector, self.replay.operations.get(connector.target.name) if "replay" in kinds else None)

    def _file(self) -> Any:
        if not self._path:
            raise ConfigError(f"{self._origin} recording: name the file to record to, or to replay from.")
        return self._path
