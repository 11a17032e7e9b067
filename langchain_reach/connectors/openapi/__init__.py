"""Turning an OpenAPI 2.0, 3.0 or 3.1 document into operations, for the `openapi` key of a REST target."""
