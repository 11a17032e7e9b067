"""A target's `tls` as gRPC's channel credentials. It reads files."""

import ssl
from pathlib import Path
from typing import Any

import grpc

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.tls import tls_context
from langchain_reach.connectors.paths import path_of


def channel_credentials(target: Target[Any]) -> grpc.ChannelCredentials:
    """Raises `ConfigError`."""
    tls = target.settings.tls
    if tls and tls.password:
        raise target.error("tls.password", "gRPC cannot read an encrypted key")
    context = tls_context(target)  # names a file that is missing or wrong
    if tls and tls.ca:
        ca = path_of(target, tls.ca)
        files = sorted(filter(Path.is_file, ca.iterdir())) if ca.is_dir() else [ca]
        roots = b"\n".join(map(Path.read_bytes, files))
    else:
        roots = "".join(map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True))).encode()
    if not (tls and tls.cert):
        return grpc.ssl_channel_credentials(roots or None)
    key, chain = (path_of(target, name).read_bytes() for name in (tls.key or tls.cert, tls.cert))
    return grpc.ssl_channel_credentials(roots or None, key, chain)
