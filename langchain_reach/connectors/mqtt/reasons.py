"""What a broker's reason code, or a failure to connect, says."""

import aiomqtt
from paho.mqtt.reasoncodes import ReasonCode

from langchain_reach.core.errors import ErrorKind, ToolFailure

NO_SUBSCRIBERS = 0x10
_UNSUPPORTED_VERSION = 0x84
_KINDS = {
    0x86: ErrorKind.AUTH_FAILED,  # bad user name or password
    0x87: ErrorKind.AUTH_FAILED,  # not authorized
    0x8A: ErrorKind.AUTH_FAILED,  # banned
    0x8C: ErrorKind.AUTH_FAILED,  # bad authentication method
    0x88: ErrorKind.UNAVAILABLE,  # server unavailable
    0x89: ErrorKind.UNAVAILABLE,  # server busy
    0x97: ErrorKind.RATE_LIMITED,  # quota exceeded
    0x9F: ErrorKind.RATE_LIMITED,  # connection rate exceeded
}


def refused(what: str, reason: ReasonCode) -> ToolFailure:
    hint = " Set version: 3.1.1 if it has no MQTT 5." if reason.value == _UNSUPPORTED_VERSION else ""
    return ToolFailure(_KINDS.get(reason.value, ErrorKind.REJECTED), f"The broker refused {what}: {reason}.{hint}")


def not_connected(place: str, error: BaseException) -> ToolFailure:
    if isinstance(error, ToolFailure):
        return error
    if isinstance(error, aiomqtt.MqttCodeError) and isinstance(error.rc, ReasonCode):
        return refused("the connection", error.rc)
    return ToolFailure(ErrorKind.UNAVAILABLE, f"No connection to the broker at {place}: {str(error) or 'no answer'}")
