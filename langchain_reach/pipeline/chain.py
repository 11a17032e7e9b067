"""The stages of a call, in order. A tool's chain holds only those that it needs."""

from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.stages.approve import approve
from langchain_reach.pipeline.stages.arguments import arguments
from langchain_reach.pipeline.stages.authorize import authorize
from langchain_reach.pipeline.stages.await_answer import await_answer
from langchain_reach.pipeline.stages.breakers import breakers
from langchain_reach.pipeline.stages.cache import cache
from langchain_reach.pipeline.stages.check import check
from langchain_reach.pipeline.stages.defer import defer
from langchain_reach.pipeline.stages.delegate import delegate
from langchain_reach.pipeline.stages.fallback import fallback
from langchain_reach.pipeline.stages.faults import faults
from langchain_reach.pipeline.stages.ledger import ledger
from langchain_reach.pipeline.stages.limit import limit
from langchain_reach.pipeline.stages.mock import mock
from langchain_reach.pipeline.stages.nested import nested
from langchain_reach.pipeline.stages.observe import observe
from langchain_reach.pipeline.stages.retry import retry
from langchain_reach.pipeline.stages.route import route
from langchain_reach.pipeline.stages.send import send
from langchain_reach.pipeline.stages.switch import switch
from langchain_reach.pipeline.stages.tape import tape

STAGES = (
    authorize,
    arguments,
    delegate,
    approve,
    ledger,  # around the fallback: a write that a fallback made must not be made again by the tool itself
    fallback,
    switch,
    defer,
    cache,
    breakers,
    retry,
    limit,
    route,  # after the limit, so that breakers and endpoints are judged after the wait
    observe,
    nested,
    check,
    faults,
    mock,
    tape,
    await_answer,
)


def chain_of(tool: Tool) -> Step:
    if tool.chain is None:
        if tool.spec.pretence:
            tool.services = tool.services.for_pretending()
        step = send(tool)
        for stage in reversed(STAGES):
            step = stage(tool, step)
        tool.chain = step
    return tool.chain
