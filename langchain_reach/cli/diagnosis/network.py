"""The layers below a protocol: the name, the connection and TLS."""

import socket
import ssl
from typing import Any
from urllib.parse import urlsplit

from yarl import URL

from langchain_reach.cli.diagnosis.report import Report
from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.proxies import proxy_for
from langchain_reach.connectors.http.tls import tls_context

TLS_FIX = "Check the certificate's names and dates. For a private authority, set tls: {ca: FILE}."

_PORTS = {"http": 80, "https": 443, "postgres": 5432, "postgresql": 5432, "mysql": 3306, "mariadb": 3306}
_PORTS |= {"mqtt": 1883, "mqtts": 8883}


def examine_network(report: Report, target: Target[Any], address: str, seconds: float) -> None:
    """Adds nothing for an address with no host and port, such as a folder: its protocol will tell. Blocks."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port or _PORTS.get(parts.scheme.partition("+")[0])
    except ValueError:
        return None
    if not (host and port):
        return None
    proxy = proxy_for(URL(address), target.secrets) if parts.scheme in ("http", "https") else None
    if proxy:  # calls go there, and the target's own name may be known only behind it
        host, port = proxy.host or "", proxy.port or 80
    peer, key = (f"the proxy {host}", "HTTP_PROXY or HTTPS_PROXY") if proxy else (host, "endpoint")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        return report.add("name", "failed", f"{peer}: {error}", f"Check the host in {key}, and this machine's DNS.")
    report.add("name", "ok", f"{peer} is {', '.join(dict.fromkeys(str(each[4][0]) for each in found))}")
    try:
        connection = socket.create_connection((host, port), seconds)
    except OSError as error:
        fix = f"Check the port in {key}, that the server is running, and any firewall between."
        return report.add("connection", "failed", f"{peer}, port {port}: {error.strerror or error}", fix)
    with connection:
        report.add("connection", "ok", f"port {port} is open")
        if parts.scheme == "https" and not proxy:
            _shake_hands(report, target, connection, host)
    return None


def _shake_hands(report: Report, target: Target[Any], connection: socket.socket, host: str) -> None:
    try:
        with tls_context(target).wrap_socket(connection, server_hostname=host) as secured:
            report.add("tls", "ok", f"{secured.version()}, valid until {(secured.getpeercert() or {}).get('notAfter')}")
    except ssl.SSLCertVerificationError as error:
        report.add("tls", "failed", f"The certificate is not trusted: {error.verify_message}", TLS_FIX)
    except OSError as error:
        fix = "Check that this port speaks TLS (else use http://), and whether it wants tls: {cert: FILE}."
        report.add("tls", "failed", f"The handshake failed: {error}", fix)
