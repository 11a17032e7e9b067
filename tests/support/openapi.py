"""Small OpenAPI documents for tests, and the real ones."""

import contextlib
import gzip

import pytest

from langchain_reach import Reach
from langchain_reach.config.documents import parse_document
from tests.support import needs

STR, INT = {"type": "string"}, {"type": "integer"}


def real_bytes(name):
    data = needs.data("openapi", name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def real_document(name):
    return parse_document(real_bytes(name), name, 10**8)


def document(route="GET /x", *parameters, version="3.0.3", top=None, schemas=None, **operation):
    """A document with one operation, named `t`."""
    method, path = route.split()
    return {
        "swagger" if version == "2.0" else "openapi": version,
        "paths": {path: {method.lower(): {"operationId": "t", "parameters": list(parameters), **operation}}},
        "components": {"schemas": schemas or {}},
        **(top or {}),
    }


def parameter(name, place="query", schema=STR, **keys):
    return {"name": name, "in": place, "schema": schema, **keys}


def body(schema, media="application/json", required=True, **keys):
    return {"required": required, "content": {media: {"schema": schema, **keys}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


class Api:
    """A target on a service that accepts everything."""

    def __init__(self, service, source, defaults=None, **keys):
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            service.on(f"{method} *", {"done": True})
        self.service, self.reach = service, Reach(store="memory://", defaults=defaults or {})
        self.reach.add_target("api", **{"protocol": "rest", "endpoint": service.url, "openapi": source, **keys})

    @property
    def names(self):
        return [spec.name for spec in self.reach.specs()]

    @property
    def shown(self):
        """The arguments of the first tool, as a model sees them."""
        return self.reach.get_tools()[0].args

    def sent(self, args=None, tool="t", **call):
        self.reach.call(tool, args or {}, **call).unwrap()
        return self.service.requests[-1]

    def refused(self, args, tool="t", **call):
        before, result = len(self.service.requests), self.reach.call(tool, args, **call)
        assert (result.error and result.error.kind, len(self.service.requests)) == ("invalid_arguments", before)
        return result.text


@pytest.fixture
def api(service):
    """Makes `Api`s, and closes them."""
    with contextlib.ExitStack() as stack:

        def make(source, **keys):
            made = Api(service, source, **keys)
            stack.enter_context(made.reach)
            return made

        yield make
