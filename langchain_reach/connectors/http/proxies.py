"""The proxy that the environment names for an origin."""

import contextlib
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from langchain_reach.connectors.http.urls import basic, web_url
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.secrets import Secrets


def proxy_for(url: URL, secrets: Secrets) -> URL | None:
    """Read `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case. May block."""
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    host = url.raw_host or ""
    if not address or proxy_bypass(f"{host}:{url.port}") or _in_networks(host, proxies.get("no", "")):
        return None
    try:
        proxy = web_url(address if "://" in address else f"http://{address}")
    except ValueError:
        problem = f"The proxy in {url.scheme.upper()}_PROXY or ALL_PROXY is not an http:// or https:// URL."
        raise ToolFailure(ErrorKind.UNAVAILABLE, problem) from None
    if proxy.password:
        secrets.add(proxy.password)
        secrets.add(basic(proxy.user or "", proxy.password))
    return proxy


def _in_networks(host: str, exempt: str) -> bool:
    for entry in exempt.split(","):
        with contextlib.suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
