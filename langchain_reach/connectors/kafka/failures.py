"""What librdkafka's errors say about a message."""

from confluent_kafka import KafkaError

from langchain_reach.core.errors import ErrorKind, ToolFailure

_BY_KIND = {
    ErrorKind.AUTH_FAILED: "_AUTHENTICATION SASL_AUTHENTICATION_FAILED UNSUPPORTED_SASL_MECHANISM "
    "TOPIC_AUTHORIZATION_FAILED GROUP_AUTHORIZATION_FAILED CLUSTER_AUTHORIZATION_FAILED",
    ErrorKind.REJECTED: "MSG_SIZE_TOO_LARGE RECORD_LIST_TOO_LARGE INVALID_RECORD INVALID_TIMESTAMP POLICY_VIOLATION "
    "TOPIC_EXCEPTION UNKNOWN_TOPIC_OR_PART _UNKNOWN_TOPIC _UNKNOWN_PARTITION _INVALID_ARG INVALID_GROUP_ID",
}
_KINDS = {name: kind for kind, names in _BY_KIND.items() for name in names.split()}


def failure_of(error: KafkaError, produced: bool = False) -> ToolFailure:
    """Only a lasting refusal shows that a produced message was not stored.

    The library tells only the last thing that became of it. So one that it withdrew, or that a broker could not take
    just then, may have been stored by an earlier leader.
    """
    kind = _KINDS.get(error.name())
    said = (
        "No broker acknowledged the message in time, and it was withdrawn."
        if error.name() == "_PURGE_QUEUE"
        else error.str()
    )
    return ToolFailure(kind or ErrorKind.UNAVAILABLE, f"Kafka: {said}", sent=produced and kind is None)


def ends_calls(error: KafkaError) -> bool:
    """Whether an error of the whole client is more than one broker among several going away."""
    return bool(error.fatal()) or error.name() in ("_ALL_BROKERS_DOWN", "_AUTHENTICATION")
