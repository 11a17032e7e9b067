"""One module a protocol. A connector knows nothing of the pipeline."""

from importlib import import_module
from typing import Any, cast

from langchain_reach.connectors.base import Connector
from langchain_reach.core.errors import ConfigError, did_you_mean

# A protocol's module, its class, and the extra that installs what the module imports.
_BUILT_IN = {
    "rest": ("rest", "RestConnector", None),
    "soap": ("soap", "SoapConnector", "soap"),
    "mcp": ("mcp", "McpConnector", "mcp"),
    "sql": ("sql", "SqlConnector", "sql"),
    "files": ("files", "FilesConnector", "files"),
    "mqtt": ("mqtt", "MqttConnector", "mqtt"),
    "kafka": ("kafka", "KafkaConnector", "kafka"),
    "grpc": ("grpc", "GrpcConnector", "grpc"),
    "agent": ("agent", "AgentConnector", "a2a"),
    "remote": ("remote", "RemoteConnector", None),
}


def connector_type(protocol: object, origin: str) -> type[Connector[Any]]:
    """The connector for a protocol, imported on use."""
    if isinstance(protocol, str) and protocol in _BUILT_IN:
        module, name, extra = _BUILT_IN[protocol]
        try:
            found: type[Connector[Any]] = getattr(import_module(f"{__name__}.{module}"), name)
        except ModuleNotFoundError as error:
            if extra is None:
                raise
            raise ConfigError(
                f"{origin}.protocol: {protocol} needs {error.name}: pip install 'langchain-reach[{extra}]'"
            ) from None
        return found

    from importlib.metadata import entry_points

    plugins = {point.name: point for point in entry_points(group="langchain_reach.connectors")}
    if isinstance(protocol, str) and protocol in plugins:
        return cast("type[Connector[Any]]", plugins[protocol].load())
    known = [*_BUILT_IN, *plugins]
    problem = "is required" if protocol is None else f"{protocol!r} is not supported"
    raise ConfigError(f"{origin}.protocol: {problem}. Choose from {', '.join(known)}.{did_you_mean(protocol, known)}")
