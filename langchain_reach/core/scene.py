"""What the pipeline may ask of the graph that a call runs in."""

from typing import Any, Protocol


class Scene(Protocol):
    """A call's place in a running LangGraph graph."""

    @property
    def turn(self) -> str | None:
        """Shared by the calls that a model asked for together."""

    @property
    def resuming(self) -> bool:
        """Whether the run goes on from a checkpoint, so that this call may have been made before."""

    def replay_id(self, what: str, *, peek: bool = False) -> str:
        """An id that is the same when LangGraph runs this call again. `what` stands for the tool and arguments.

        Identical calls in a node are told apart by their order. With `peek`, this one takes no place in it.
        """

    async def keep(self, name: str, notes: list[str]) -> None:
        """Save notes with a run that is about to pause."""

    async def kept(self, name: str) -> list[str]:
        """The notes that were saved under a name before this run was resumed."""

    def mark(self) -> dict[str, Any] | None:
        """Where in the thread this call stands, as JSON, for a later `was_told`. None if it keeps no past."""

    async def was_told(self, mark: dict[str, Any]) -> bool:
        """Whether the thread, as it is now, has had the answer to the call that left this mark."""

    def declined(self, what: str) -> bool:
        """Whether a person has already refused this tool with these arguments in this run."""

    async def ask(self, what: str, request: dict[str, Any]) -> dict[str, Any] | None:
        """Pause for a person's decision. None if this graph cannot pause."""
