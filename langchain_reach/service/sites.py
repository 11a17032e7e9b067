"""Keeping out pages of other sites, which a browser would let reach this address."""

from ipaddress import ip_address

from langchain_reach.config.settings import Serve


class Sites:
    def __init__(self, settings: Serve) -> None:
        self._names = {"localhost", *(_name(host) for host in (settings.host, *settings.hosts))}
        self._origins = {origin.lower().rstrip("/") for origin in settings.origins}

    def problem(self, host: str, origin: str | None) -> str | None:
        """Why a request with these `Host` and `Origin` headers is refused, if it is."""
        # DNS rebinding needs a name, so any address will do.
        if (name := _name(host)) not in self._names and not _is_address(name):
            return "This service does not answer to that host name. Add it to serve.hosts."
        own = (f"http://{host.lower()}", f"https://{host.lower()}")
        if origin is not None and origin.lower() not in (*own, *self._origins):
            return "This service does not answer pages of that origin. Add it to serve.origins."
        return None


def _name(host: str) -> str:
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
