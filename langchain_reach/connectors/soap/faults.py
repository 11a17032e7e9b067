"""What a SOAP fault says about the request."""

import re

from langchain_reach.connectors.soap.parsing import Node, local, qualified
from langchain_reach.core.errors import ErrorKind, ToolFailure

_REFUSALS = {"client", "sender", "versionmismatch", "mustunderstand", "dataencodingunknown"}
_SECURITY_CODE = re.compile(
    r"wss-wssecurity|/secext|FailedAuthentication|InvalidSecurity|FailedCheck|SecurityToken"
    r"|[.}]Auth(?:entication|orization)?(?:Failed|Failure|Error)?$",
    re.IGNORECASE,
)
# Some servers give a failed login no code of its own.
_SECURITY_TEXT = re.compile(
    r"security (?:validation|header|token)|wsse:Security|authentication (?:has )?failed", re.IGNORECASE
)


def failure_of_fault(fault: Node) -> ToolFailure:
    """Only a fault that blames the request shows that it was not carried out."""
    codes = [*fault.iterfind("{*}faultcode"), *fault.iterfind("{*}Code//{*}Value")]
    names = [(code.text or "").strip() for code in codes]
    reason = (fault.findtext("{*}faultstring") or fault.findtext("{*}Reason/{*}Text") or "").strip()
    details = [node for name in ("{*}detail", "{*}Detail") for part in fault.iterfind(name) for node in part.iter()]
    said = "; ".join(f"{local(node.tag)}: {node.text.strip()}" for node in details if (node.text or "").strip())
    message = f"SOAP fault {'/'.join(map(local, names))}: {reason}" + (f" ({said})" if said else "")

    blamed = local(names[0]).partition(".")[0].lower() if names else ""
    if any(_SECURITY_CODE.search(qualified(code, name)) for code, name in zip(codes, names, strict=True)):
        return ToolFailure(ErrorKind.AUTH_FAILED, message)
    if blamed in _REFUSALS:
        return ToolFailure(ErrorKind.AUTH_FAILED if _SECURITY_TEXT.search(reason) else ErrorKind.REJECTED, message)
    if blamed in {"server", "receiver"}:
        return ToolFailure(ErrorKind.UNAVAILABLE, message, sent=True)
    return ToolFailure(ErrorKind.REJECTED, message, sent=True)  # a code of the service's own proves nothing
