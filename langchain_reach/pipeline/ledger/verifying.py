"""Asking the system whether a doubtful write happened."""

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.events import logger
from langchain_reach.pipeline.links import linked_call
from langchain_reach.schemas.encoding import as_text, to_data
from langchain_reach.schemas.expressions import evaluate


async def verified(tool: Tool, call: Call, key: str) -> Reply | None:
    """A reply for the write if its `verify` test is true. A false test proves nothing: it may yet arrive."""
    verify = tool.spec.policy.verify
    if verify is None:
        return None
    reader = tool.services.find(verify.tool)
    try:
        if reader is None or reader.writes:
            raise ValueError(f"{verify.tool} is not a read tool")
        if reader.pretence and not tool.spec.pretence:
            raise ValueError(f"{verify.tool} is mocked or replayed, so it knows nothing of a real write")
        read = linked_call(call, verify, key=key)
        # Without a scene, a read that needs approval is refused rather than pausing a write in doubt.
        read.fresh, read.scene = True, None
        result = (await tool.services.run(read)).value
        if not evaluate(verify.test, {"args": call.sent_args, "result": to_data(result), "key": key}):
            return None
    except (ToolFailure, ValueError) as error:
        cause = tool.services.secrets.clean_error(str(error), call.secrets)
        logger.warning("A write by %s could not be verified: %s", tool.spec.name, cause)
        return None
    value = {"confirmed_by": reader.name, "result": result}
    note = f"The write's own answer was lost, but {reader.name} shows that it happened."
    return Reply(value, warnings=(note,), text=as_text(value), source=tool.spec.name)
