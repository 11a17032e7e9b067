"""The call that a `fallback` or `verify` leads to."""

from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import template_scope
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.policy import Link
from langchain_reach.core.templates import Unresolved, render
from langchain_reach.schemas.encoding import as_text


def linked_call(call: Call, link: Link, **more: Any) -> Call:
    """A member that refers to an optional argument which the call left out is left out too."""
    if link.args is None:
        return call.follow(link.tool, call.args)
    scope = {"args": call.sent_args, "caller": template_scope(call.caller), **more}
    try:
        args = render(link.args, scope, as_text, optional=lambda error: error.path[0] == "args")
    except Unresolved as error:
        raise ToolFailure(ErrorKind.DENIED, str(error)) from None
    return call.follow(link.tool, args)
