"""One endpoint, from its name up to the shape of an answer. The first layer that fails ends the examination."""

import asyncio
import re
from collections.abc import Sequence

import aiohttp  # noqa: F401  or the first probe's time would include loading it

from langchain_reach.cli.diagnosis.network import TLS_FIX, examine_network
from langchain_reach.cli.diagnosis.report import Report
from langchain_reach.cli.diagnosis.samples import Sample, has_shape
from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.system import System
from langchain_reach.pipeline.pretend.offline import Offline
from langchain_reach.pipeline.stages.arguments import arguments
from langchain_reach.pipeline.stages.authorize import authorize
from langchain_reach.pipeline.stages.check import check
from langchain_reach.pipeline.stages.send import send
from langchain_reach.pipeline.traffic.endpoints import Endpoint, endpoints_of
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import dumps, to_data
from langchain_reach.schemas.validation import Validator, schema_problem

_AUTH_FIX = "Check this target's credentials and the variables that they come from. They may have expired."
_PROTOCOL_FIX = "Check protocol, the path in endpoint and health.path, and the server's own log."
_SHAPE_FIX = "The system's answer has changed. Bring output_schema, select or the API's document up to date."
_SAMPLE_FIX = "Name a read that should succeed: --sample 'TOOL name=value'."
_OF_TLS = re.compile(r"\b(?:TLS|SSL|certificate)\b", re.IGNORECASE)
_NEVER_SENT = (ErrorKind.INVALID_ARGUMENTS, ErrorKind.DENIED)


async def examine(
    system: System, endpoint: Endpoint, samples: Sequence[Sample], caller: Caller | None, seconds: float
) -> Report:
    connector, target = system.connector, system.connector.target
    address = endpoint.address or _document_url(system)
    label = endpoint.label or (address and endpoints_of([address])[0].label)
    report = Report(target.name, label, target.secrets.clean_error)
    if isinstance(connector, Offline):
        report.add("protocol", "skipped", "It is mocked or replayed, so it was not contacted.")
        return report
    try:
        if address:
            await in_thread(examine_network, report, target, address, seconds)
        if report.failed:
            return report
        async with asyncio.timeout(seconds):
            if system.problem:  # asked again, since only a failure's kind tells the layer
                await in_thread(connector.operations)
                raise ToolFailure(ErrorKind.UNAVAILABLE, f"It answers now, but did not at the start: {system.problem}")
            await connector.probe(endpoint.address)
    except TimeoutError:
        report.add("protocol", "failed", f"No answer within {seconds:g} s.", _PROTOCOL_FIX)
    except ToolFailure as failure:
        _blame(report, failure)
    except Exception as error:  # a connector from another package may raise anything
        report.add("protocol", "failed", f"{type(error).__name__}: {error}", _PROTOCOL_FIX)
    else:
        report.add("protocol", "ok", f"{target.settings.protocol} answers")
        await _try_reads(report, endpoint, samples, caller, seconds)
    return report


def _document_url(system: System) -> str | None:
    """Until its document has been read, a target may have no other address."""
    named = (getattr(system.connector.target.settings, key, None) for key in ("openapi", "wsdl"))
    return next((each for each in named if isinstance(each, str) and "://" in each), None)


def _blame(report: Report, failure: ToolFailure, subject: str = "") -> None:
    if failure.kind is ErrorKind.AUTH_FAILED:
        report.add("credentials", "failed", subject + failure.message, _AUTH_FIX)
    elif not subject and failure.kind is ErrorKind.UNAVAILABLE and _OF_TLS.search(failure.message):
        report.add("tls", "failed", failure.message, TLS_FIX)
    else:
        report.add("protocol", "failed", subject + failure.message, _PROTOCOL_FIX)


async def _try_reads(
    report: Report, endpoint: Endpoint, samples: Sequence[Sample], caller: Caller | None, seconds: float
) -> None:
    why, answered = "There is no read to try.", False
    for sample in samples:
        spec, subject = sample.tool.spec, f"{sample.tool.spec.name} {dumps(sample.args)[:100]}: "
        try:
            problem = _misfit(sample, await _read(sample, endpoint, caller, seconds))
        except ToolFailure as failure:
            if failure.kind is ErrorKind.INVALID_RESULT:
                problem = failure.message
            elif failure.kind is ErrorKind.AUTH_FAILED or not _is_our_fault(sample, failure):
                return _blame(report, failure, subject)
            elif sample.origin == "given":
                return report.add("sample", "failed", subject + failure.message, _SAMPLE_FIX)
            else:
                why = subject + failure.message
                continue
        if not answered:
            report.add("credentials", "ok", f"{spec.name} was answered")
        answered = True
        if problem:
            return report.add("shape", "failed", subject + problem, _SHAPE_FIX)
        if has_shape(spec):
            report.add("shape", "ok", f"{spec.name} answers as declared")
        else:
            report.add("shape", "skipped", f"{spec.name} declares none.", "Give it an output_schema.")
        if sample.origin != "given":
            break
    if not answered:
        report.add("credentials", "skipped", why, _SAMPLE_FIX)
        report.add("shape", "skipped", "No read was answered.")
    return None


def _is_our_fault(sample: Sample, failure: ToolFailure) -> bool:
    """Whether other arguments might have done. Many servers meet an invented id with a 500."""
    refused = failure.kind in (ErrorKind.REJECTED, *_NEVER_SENT)
    return refused or (sample.origin == "guessed" and failure.kind is not ErrorKind.TIMEOUT)


async def _read(sample: Sample, endpoint: Endpoint, caller: Caller | None, seconds: float) -> Reply:
    """One request to this endpoint. A cache, a retry or a fallback would hide what is wrong."""
    tool = sample.tool
    call = Call(tool.spec.name, dict(sample.args), caller, spec=tool.spec, fresh=True)
    call.endpoint, call.address = endpoint.label, endpoint.address
    call.deadline = tool.services.clock.monotonic() + seconds
    try:
        return await authorize(tool, arguments(tool, check(tool, send(tool))))(call)
    except ToolFailure as failure:
        raise ToolFailure(failure.kind, tool.services.secrets.clean(failure.message, call.secrets)) from None


def _misfit(sample: Sample, reply: Reply) -> str | None:
    """An imported schema fails no call, so only here does its drift show."""
    schema = sample.tool.spec.output_schema
    if not schema or schema_problem(schema):
        return None
    return " ".join(Validator(schema).problems(to_data(reply.value))) or None
