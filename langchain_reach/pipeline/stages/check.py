"""Look at what came back: a 200 can be a failure, and no credential goes further."""

from concurrent.futures import Future
from typing import Any

from langchain_reach.core.call import Call, new_id
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import credentials_in
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import Refused
from langchain_reach.schemas.encoding import as_text, to_data
from langchain_reach.schemas.expressions import evaluate, holds
from langchain_reach.schemas.masking import map_text
from langchain_reach.schemas.validation import Validator

_LONGEST_CAUSE = 2000
_MESSAGES = ("message", "msg", "error", "errors", "errmsg", "error_message", "detail", "description", "reason")


def check(tool: Tool, then: Step) -> Step:
    checker = _Checker(tool)

    async def step(call: Call) -> Reply:
        earlier, in_doubt = call.running, call.in_doubt
        if call.caller and call.caller.values:
            call.secrets += [each for each in credentials_in(call.caller.values) if each not in call.secrets]
        try:
            reply = await then(call)
            # From here until the ledger has the answer, a cancellation or a fault must not pass for "never sent".
            call.in_doubt |= tool.spec.writes
            return checker.reply(call, reply)
        except Refused:
            raise
        except ToolFailure as failure:
            call.acknowledge(False)  # before a retry or a fallback brings another answer
            call.in_doubt = in_doubt
            clean = checker.failure(call, failure)
        finally:
            if call.running and call.running is not earlier:
                call.running = checker.later(call, call.running)
        raise clean  # outside the handler, so that it carries no exception that might hold a credential

    return step


class _Checker:
    def __init__(self, tool: Tool) -> None:
        self._spec = tool.spec
        self._policy = tool.spec.policy
        self._services = tool.services
        self._validator = Validator(self._policy.output_schema) if self._policy.output_schema else None

    def reply(self, call: Call, reply: Reply) -> Reply:
        reply.source = self._spec.name
        try:
            if reply.control is None:
                self._judge(reply)
            reply.text = as_text(reply.value)
            if _is_over(reply.text, self._services.limits.reply_bytes):
                reply.value = None
                raise ValueError(f"it is over limits.reply_bytes ({self._services.limits.reply_bytes:,})")
        except ValueError as error:
            if not self._spec.writes:
                raise ToolFailure(ErrorKind.INVALID_RESULT, f"The answer is not usable: {error}", sent=True) from None
            cause = self._services.secrets.clean_error(str(error), call.secrets)[:_LONGEST_CAUSE]
            reply.warnings += (f"The write succeeded, but its answer is not as declared: {cause}",)
            reply.value, reply.text = _as_far_as_possible(reply.value)
        self._hide_secrets(call, reply)
        return reply

    def failure(self, call: Call, failure: ToolFailure) -> ToolFailure:
        message = self._services.secrets.clean_error(str(failure.message)[:100_000], call.secrets)
        if len(message) > _LONGEST_CAUSE:
            message = message[:_LONGEST_CAUSE] + "…"
        return ToolFailure(failure.kind, message, failure.sent, failure.retry_after)

    def later(self, call: Call, running: Future[Reply]) -> Future[Reply]:
        """An answer that comes after its attempt has ended gets the same checks."""
        checked: Future[Reply] = Future()

        def finish(_: object) -> None:
            try:
                checked.set_result(self.reply(call, running.result()))
            except ToolFailure as failure:
                checked.set_exception(self.failure(call, failure))
            except BaseException as error:
                checked.set_exception(ToolFailure(ErrorKind.TOOL_ERROR, type(error).__name__, sent=True))

        running.add_done_callback(finish)
        return checked

    def _judge(self, reply: Reply) -> None:
        """Raises `ToolFailure` for an answer that reports a failure, and `ValueError` for one that is misshapen."""
        policy = self._policy
        if policy.success is None:
            if failure := _envelope_failure(reply.value):
                raise failure
        else:
            try:
                succeeded = holds(policy.success, to_data(reply.value))
            except ValueError as error:
                message = f"The answer does not show whether it succeeded: {error}"
                raise ToolFailure(ErrorKind.INVALID_RESULT, message, sent=True) from None
            if not succeeded:
                raise ToolFailure(ErrorKind.REJECTED, f"The system reported a failure: {as_text(reply.value)}")
        if policy.select:
            selected = evaluate(policy.select, data := to_data(reply.value))
            if selected is None and data is not None and not _selects_null(policy.select, data):
                raise ValueError(f"select ({policy.select}) found nothing in it")
            reply.value, reply.content = selected, None
        if self._validator and (problems := self._validator.problems(to_data(reply.value))):
            raise ValueError(f"it breaks output_schema: {'; '.join(problems)}")

    def _hide_secrets(self, call: Call, reply: Reply) -> None:
        def clean(text: str) -> str:
            return self._services.secrets.clean(text, call.secrets)

        if clean(reply.text) is not reply.text or isinstance(reply.value, bytes):
            reply.value = map_text(reply.value, clean)
            if clean(text := as_text(reply.value)) is not text:  # it sat in an object that cannot be rebuilt
                reply.value = map_text(to_data(reply.value), clean)
            reply.text = as_text(reply.value)
        if reply.content or reply.warnings or reply.artifact is not None or reply.control is not None:
            parts = (reply.content, reply.warnings, reply.artifact, reply.control)
            reply.content, reply.warnings, reply.artifact, reply.control = map_text(parts, clean)


def _selects_null(select: str, data: Any) -> bool:
    """JMESPath gives null for a field that is null and for one that is missing. Only the second is a fault."""
    mark = new_id()

    def marked(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: marked(member) for key, member in item.items()}
        return list(map(marked, item)) if isinstance(item, list) else mark if item is None else item

    return bool(evaluate(select, marked(data)) == mark)


def _is_over(text: str, most_bytes: int) -> bool:
    return len(text) > most_bytes or (4 * len(text) > most_bytes and len(text.encode()) > most_bytes)


def _as_far_as_possible(value: Any) -> tuple[Any, str]:
    try:
        return value, as_text(value)
    except ValueError:
        return None, "null"


def _envelope_failure(value: Any) -> ToolFailure | None:
    """The two ways in which many APIs report a failure under a 200."""
    if not isinstance(value, dict):
        return None
    if value.get("ok") is False or value.get("success") is False:
        if any(value.get(key) for key in _MESSAGES):
            return ToolFailure(ErrorKind.REJECTED, f"The system reported a failure: {as_text(value)}")
    elif "code" in value and str(value["code"]) in _SERVER_CODES:
        said = [key for key, member in value.items() if key != "code" and member is not None]
        if said and all(key in _MESSAGES for key in said):
            return ToolFailure(ErrorKind.UNAVAILABLE, f"The system reported a failure: {as_text(value)}", sent=True)
    return None


_SERVER_CODES = frozenset(map(str, range(500, 600)))
