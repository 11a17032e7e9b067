"""Hand one request to the connector, for no longer than the timeout."""

import asyncio
import logging
import traceback

from langchain_reach.connectors.base import Attempt
from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.events import logger
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import Refused
from langchain_reach.runtime.signals import is_graph_signal
from langchain_reach.schemas.masking import field_values


def send(tool: Tool) -> Step:
    spec, connector, clock = tool.spec, tool.system.connector, tool.services.clock

    async def step(call: Call) -> Reply:
        seconds = min(spec.policy.timeout, call.deadline - clock.monotonic())
        # A write that starts with almost no time left could only end in doubt.
        if seconds <= (min(spec.policy.timeout, spec.policy.deadline) / 10 if spec.writes else 0):
            raise Refused(ErrorKind.TIMEOUT, "Not sent: too little was left of the deadline.")
        attempt = Attempt(tool.operation, spec, call.sent_args, call.address, seconds, call)
        call.attempts += 1
        timer = asyncio.timeout(seconds)
        try:
            async with timer:
                return await connector.send(attempt)
        except ToolFailure as failure:
            if failure.__cause__ and failure.kind is ErrorKind.TOOL_ERROR:
                _log(tool, call, failure.__cause__)
            raise
        except Exception as error:
            if is_graph_signal(error):
                raise
            if timer.expired():
                raise ToolFailure(ErrorKind.TIMEOUT, f"No answer within {seconds:.3g} s.", attempt.sent) from None
            _log(tool, call, error)
            raise ToolFailure(ErrorKind.TOOL_ERROR, f"{type(error).__name__}: {error}", attempt.sent) from None
        except BaseException:
            call.in_doubt |= spec.writes and attempt.sent
            raise

    return step


def _log(tool: Tool, call: Call, error: BaseException) -> None:
    if logger.isEnabledFor(logging.INFO):
        hidden = [*call.secrets, *field_values(call.sent_args, tool.spec.policy.sensitive)]
        trace = tool.services.secrets.clean_error("".join(traceback.format_exception(error)), hidden)
        logger.info("%s raised an exception (trace %s)\n%s", tool.spec.name, call.trace_id, trace)
