"""Running the service on a socket."""

import socket

import uvicorn
from starlette.types import ASGIApp

from langchain_reach.config.settings import Serve
from langchain_reach.core.errors import ConfigError

# Longer than clients and load balancers keep an idle connection: one that closes under a write puts it in doubt.
_KEEP_ALIVE = 120


def listen(settings: Serve) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        place, cause = f"{settings.host}:{settings.port}", getattr(error, "strerror", error)
        raise ConfigError(f"Cannot listen on {place}: {cause}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, an answer's body waits some 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: ASGIApp, settings: Serve) -> uvicorn.Server:
    """At SIGINT or SIGTERM it stops listening, and gives open requests `drain` seconds."""
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_graceful_shutdown=settings.drain,
    )
    return uvicorn.Server(config)
