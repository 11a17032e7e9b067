"""What librdkafka's errors say about a message."""

from confluent_kafka import KafkaError

from langchain_reach.core.errors import ErrorKind, ToolFailure

_NOT_STORED = {
    ErrorKind.AUTH_FAILED: "_AUTHENTICATION SASL_AUTHENTICATION_FAILED UNSUPPORTED_SASL_MECHANISM "
    "TOPIC_AUTHORIZATION_FAILED GROUP_AUTHORIZATION_FAILED CLUSTER_AUTHORIZATION_FAILED",
    ErrorKind.REJECTED: "MSG_SIZE_TOO_LARGE RECORD_LIST_TOO_LARGE INVALID_RECORD INVALID_TIMESTAMP POLICY_VIOLATION "
    "TOPIC_EXCEPTION UNKNOWN_TOPIC_OR_PART _UNKNOWN_TOPIC _UNKNOWN_PARTITION _INVALID_ARG INVALID_GROUP_ID",
    ErrorKind.UNAVAILABLE: "_PURGE_QUEUE NOT_ENOUGH_REPLICAS LEADER_NOT_AVAILABLE",
}
_KINDS = {name: kind for kind, names in _NOT_STORED.items() for name in names.split()}


def failure_of(error: KafkaError, produced: bool = False) -> ToolFailure:
    """Any error that is not known to come before a message is stored leaves a produced one in doubt."""
    kind = _KINDS.get(error.name())
    said = "The message was withdrawn, as no broker took it." if error.name() == "_PURGE_QUEUE" else error.str()
    return ToolFailure(kind or ErrorKind.UNAVAILABLE, f"Kafka: {said}", sent=produced and kind is None)


def ends_calls(error: KafkaError) -> bool:
    """Whether an error of the whole client is more than one broker among several going away."""
    return bool(error.fatal()) or error.name() in ("_ALL_BROKERS_DOWN", "_AUTHENTICATION")
