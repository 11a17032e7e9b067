"""LangChain's own suites for tools, on a function tool and a REST tool."""

import pytest
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from langchain_reach import Reach


def price(sku: str) -> dict:
    """Look up a price."""
    return {"sku": sku, "cents": 1999}


class FunctionTool:
    @property
    def tool_constructor(self):
        return Reach([price], defaults={"effect": "read"}).get_tools()[0]

    @property
    def tool_invoke_params_example(self):
        return {"sku": "K2"}


class RestTool(FunctionTool):
    @pytest.fixture(autouse=True)
    def _declare(self, service):
        with Reach() as self.reach:
            tools = {"price": {"request": "GET /prices/{sku}", "args": {"sku": "string"}}}
            self.reach.add_target("shop", protocol="rest", endpoint=service.on("GET /prices/K2", {}).url, tools=tools)
            yield
            # The suites accept any message, an error too.
            assert all(tally["failed"] == 0 for tally in self.reach.stats().values())

    @property
    def tool_constructor(self):
        return self.reach.get_tools()[0]


class TestFunctionUnit(FunctionTool, ToolsUnitTests):
    pass


class TestFunctionIntegration(FunctionTool, ToolsIntegrationTests):
    pass


class TestRestUnit(RestTool, ToolsUnitTests):
    pass


class TestRestIntegration(RestTool, ToolsIntegrationTests):
    pass
