"""Let a task go to another agent, unless it has been handed on too often or is under way already."""

from concurrent.futures import Future

from langchain_reach.core.call import Call
from langchain_reach.core.caller import identity
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.runtime import delegation
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.schemas.digests import digest


class _Pending:
    def __init__(self) -> None:
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self.tasks: dict[str, Future[Reply]] = {}

    def add(self, task: str, running: Future[Reply]) -> None:
        self.tasks[task] = running
        running.add_done_callback(lambda _: self.tasks.pop(task, None))


def delegate(tool: Tool, then: Step) -> Step:
    if not tool.operation.delegates:
        return then
    pending = _Pending()

    async def step(call: Call) -> Reply:
        outer, most = delegation.current(), tool.services.limits.delegation_depth
        if outer.depth >= most:
            message = f"Not sent: this work has been handed on {outer.depth} times, and limits.delegation_depth is"
            raise ToolFailure(ErrorKind.REJECTED, f"{message} {most}. Answer without another agent.")
        # The ledger would have it wait for the same write, which in turn waits for this one.
        if any(each.spec is call.spec and each.args == call.args for each in outer.calls):
            raise ToolFailure(ErrorKind.REJECTED, "Not sent: this very task led here, so it would go in a circle.")
        if pending.tasks and (running := pending.tasks.get(_task_of(call))):
            call.running = running
            raise ToolFailure(ErrorKind.PENDING, "Not sent again: the agent is still working on this task.", sent=True)
        try:
            return await then(call)
        except ToolFailure as failure:
            if failure.kind is ErrorKind.PENDING and call.running:
                pending.add(_task_of(call), call.running)
            raise

    return step


def _task_of(call: Call) -> str:
    scopes = sorted(call.caller.scopes) if call.caller else None
    return digest(identity(call.caller), scopes, call.thread, call.key, call.sent_args)
