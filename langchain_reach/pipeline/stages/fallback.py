"""When a tool cannot answer, try the tools that stand in for it."""

from dataclasses import replace

from langchain_reach.core.call import Call
from langchain_reach.core.errors import TRANSIENT, UNDECIDED, ErrorKind, ToolFailure
from langchain_reach.core.policy import Link
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.links import linked_call
from langchain_reach.pipeline.services import Step

_WORTH_ANOTHER = TRANSIENT | {ErrorKind.INVALID_RESULT}
_FINAL = {ErrorKind.REJECTED, ErrorKind.DECLINED, *UNDECIDED}


def fallback(tool: Tool, then: Step) -> Step:
    spec, clock = tool.spec, tool.services.clock
    if not spec.policy.fallback:
        return then

    async def step(call: Call) -> Reply:
        deadline, now = call.deadline, clock.monotonic()
        # Retries of a hung tool would otherwise use up the time that its fallback needs.
        call.deadline = min(deadline, now + max(spec.policy.timeout, (deadline - now) / 2))
        try:
            return await then(call)
        except ToolFailure as error:
            # A stand-in's word is no proof of a write, so a read that verifies one has no fallback.
            if error.kind not in _WORTH_ANOTHER or call.in_doubt or call.fresh:
                raise
            failure = error
        finally:
            call.deadline = deadline

        message = failure.message
        for link in spec.policy.fallback:
            try:
                reply = await _try(tool, call, link)
            except ToolFailure as other:
                message += f" Then its fallback {link.tool} failed ({other.kind}): {other.message}"
                if other.kind in _FINAL or call.in_doubt:
                    raise ToolFailure(other.kind, message, other.sent) from None
            else:
                note = f"{spec.name} failed ({failure.kind}), so {reply.source} answered."
                return replace(reply, warnings=(note, *reply.warnings))
        raise ToolFailure(failure.kind, message, failure.sent, failure.retry_after)

    return step


async def _try(tool: Tool, call: Call, link: Link) -> Reply:
    other = tool.services.find(link.tool)
    if other and {other.name, other.declared_name} & {*call.via, call.name}:
        raise ToolFailure(ErrorKind.UNAVAILABLE, "It has been tried already.")
    if other and other.writes and not tool.spec.writes:
        raise ToolFailure(ErrorKind.DENIED, "It is a write, and a read never falls back to a write.")
    if other and tool.spec.writes and bool(other.pretence) != bool(tool.spec.pretence):
        raise ToolFailure(ErrorKind.DENIED, "Only one of the two is mocked or replayed, so it cannot stand in.")
    next_call = linked_call(call, link)
    next_call.write_group = call.write_group
    if call.before_send:
        # After a crash, the write must not be resent here: it may have been done there.
        await call.before_send(f"fallback {link.tool}")
    try:
        return await tool.services.run(next_call)
    except ToolFailure as failure:
        next_call.in_doubt |= failure.kind is ErrorKind.OUTCOME_UNKNOWN
        if failure.kind is ErrorKind.PENDING:
            call.running = next_call.running
        raise
    finally:
        call.absorb(next_call)
        call.in_doubt = next_call.in_doubt
