"""A target from an OpenAPI or WSDL document."""

import os
from pathlib import Path
from typing import Any

from langchain_reach.cli.starters.draft import Draft, identifier, literal
from langchain_reach.cli.starters.suspicion import looks_secret
from langchain_reach.connectors.openapi.document import mapping
from langchain_reach.core.errors import ConfigError


def add_document(
    draft: Draft, kind: str, source: str, data: Any, output: Path, name: str | None, endpoint: str | None
) -> int:
    """Returns the number of tools. The document is imported here, so that what cannot load is not written."""
    from langchain_reach import Reach
    from langchain_reach.cli.sources import unloaded

    is_url = "://" in source
    name = name or identifier(Path(source.partition("?")[0]).stem).lower()
    if name in ("", "openapi", "swagger", "reach", "functions"):
        name = "api"
    keys = {
        "protocol": "rest" if kind == "openapi" else "soap",
        kind: source if is_url else str(Path(source).absolute()),
    }
    keys |= {"endpoint": endpoint} if endpoint else {}
    try:
        with Reach(store="memory://") as reach:
            reach.add_target(name, **keys)
            count, problem = len(reach.specs()), unloaded(reach).get(name)
    except ConfigError as error:
        message = str(error).replace("add_target(): ", "")
        raise ConfigError(
            f"{message}. Give --endpoint URL." if ".endpoint: is required" in message else message
        ) from None
    if problem:
        raise ConfigError(f"The document cannot be fetched: {problem} Save it, and give the file.")

    if not is_url:
        keys[kind] = literal(Path(os.path.relpath(source, output.absolute().parent)).as_posix())
    for key, url in keys.items():
        if "://" in url:
            suspect = looks_secret(url.removesuffix("?wsdl").removesuffix("?WSDL"))
            keys[key] = (
                draft.variable(f"{name}_{key}", url, f"the {key} URL, which may hold a secret")
                if suspect
                else literal(url)
            )
    draft.targets[name] = keys
    draft.hints[name] = {"auth": _auth(identifier(name).upper(), data), "include": ["get*"]}
    draft.notes.append(f"If {name} needs credentials, take the # from its auth line.")
    return count


def _auth(prefix: str, data: Any) -> dict[str, str]:
    """The first kind that the document names. With none, the commonest."""
    root = mapping(data)
    schemes = mapping(root.get("securityDefinitions") or mapping(root.get("components")).get("securitySchemes"))
    for scheme in map(mapping, schemes.values()):
        if scheme.get("type") == "apiKey":
            place = {scheme["in"]: str(scheme.get("name"))} if scheme.get("in") in ("header", "query") else {}
            return {"type": "api_key", **place, "value": f"${{{prefix}_KEY}}"}
        if "basic" in (scheme.get("type"), str(scheme.get("scheme")).lower()):
            return {"type": "basic", "username": f"${{{prefix}_USER}}", "password": f"${{{prefix}_PASSWORD}}"}
    return {"type": "bearer", "token": f"${{{prefix}_TOKEN}}"}
