"""In `mode: record`, write each real request and its answer to the recording, without credentials."""

from dataclasses import replace
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.events import logger
from langchain_reach.pipeline.pretend.recording import call_line
from langchain_reach.pipeline.records.privacy import credential_fields, mask_in_text
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import Refused
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import as_text, to_data
from langchain_reach.schemas.masking import field_values, map_text, mask_fields


def tape(tool: Tool, then: Step) -> Step:
    recorder = tool.services.modes.recorder
    if recorder is None or tool.spec.pretence:
        return then

    async def keep(call: Call, outcome: Reply | ToolFailure) -> None:
        try:
            line = call_line(tool.spec.declared_name, recorded_args(tool, call), _cleaned(tool, call, outcome))
            await in_thread(recorder.add, line)
        except (OSError, ValueError) as error:  # the call was real, and its caller must learn how it went
            logger.warning("A call of %s could not be recorded: %s", tool.spec.name, error)

    async def step(call: Call) -> Reply:
        try:
            reply = await then(call)
        except ToolFailure as failure:
            call.in_doubt |= tool.spec.writes and failure.sent and not tool.spec.assumed  # if cancelled just now
            if not isinstance(failure, Refused):
                await keep(call, failure)
            raise
        try:
            await keep(call, reply)
        except BaseException:
            call.in_doubt |= tool.spec.writes
            raise
        return reply

    return step


def recorded_args(tool: Tool, call: Call) -> Any:
    """The arguments as a recording has them, and so as a replay finds them."""
    hidden = {*_private(tool, call.sent_args), *filter(is_secret_name, call.bound)}
    return map_text(mask_fields(call.sent_args, hidden), lambda text: tool.services.secrets.clean(text, call.secrets))


def _private(tool: Tool, data: Any) -> set[str]:
    return {*tool.spec.policy.sensitive, *credential_fields(as_text(data))}


def _cleaned(tool: Tool, call: Call, outcome: Reply | ToolFailure) -> Reply | ToolFailure:
    secrets = tool.services.secrets
    hidden = [*call.secrets, *field_values(call.sent_args, _private(tool, call.sent_args))]
    if isinstance(outcome, ToolFailure):
        message = mask_in_text(secrets.clean_error(outcome.message, hidden)[:2000], tool.spec.policy.sensitive)
        return ToolFailure(outcome.kind, message, outcome.sent, outcome.retry_after)
    sensitive = _private(tool, None if isinstance(outcome.value, bytes) else outcome.value)
    value = outcome.value if isinstance(outcome.value, bytes) else mask_fields(to_data(outcome.value), sensitive)
    parts = (value, to_data(outcome.content), mask_fields(to_data(outcome.artifact), sensitive), outcome.warnings)
    value, content, artifact, warnings = map_text(
        parts, lambda text: mask_in_text(secrets.clean(text, hidden), sensitive)
    )
    return replace(outcome, value=value, content=content, artifact=artifact, warnings=warnings)
