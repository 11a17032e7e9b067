"""Whom to trust, and which certificate to show. All of it reads files, so it runs off the event loop."""

import os
import ssl
from functools import lru_cache
from typing import Any

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.paths import path_of


def _usual_authorities() -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        import certifi  # some builds of Python see none of the system's authorities

        context.load_verify_locations(certifi.where())
    return context


@lru_cache(maxsize=4)
def _shared(*_variables: str | None) -> ssl.SSLContext:
    return _usual_authorities()


def tls_context(target: Target[Any], identify: bool = True) -> ssl.SSLContext:
    """The context for a target's `tls`, with its client certificate unless `identify` is off. Raises `ConfigError`."""
    settings = target.settings.tls
    if settings is None:
        return _shared(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    paths = {}
    for key in ("ca", "cert", "key"):
        if name := getattr(settings, key):
            paths[key] = path_of(target, name)
            if not os.path.exists(paths[key]):  # noqa: PTH110 (Path.exists raises for a name that is too long)
                shown = "a path is expected, not the PEM text" if "-----" in name else f"{paths[key]} does not exist"
                raise target.error(f"tls.{key}", shown)
    try:
        if ca := paths.get("ca"):
            context = ssl.create_default_context(capath=ca) if ca.is_dir() else ssl.create_default_context(cafile=ca)
        else:
            context = _usual_authorities()
    except OSError as error:
        raise target.error("tls.ca", f"cannot read certificates in PEM form from {ca}: {error}") from None
    if identify and "cert" in paths:
        try:
            # Always a password, or OpenSSL would ask for one on the terminal.
            context.load_cert_chain(paths["cert"], paths.get("key"), settings.password)
        except OSError as error:
            problem = f"cannot load {paths['cert']}; it needs PEM form, its own key, and that key's password: {error}"
            raise target.error("tls.cert", problem) from None
    return context
