import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from langchain_reach.cli import terminal
from langchain_reach.cli.app import app

CONFIG = """
defaults: {retries: 0}
targets:
  shop:
    protocol: rest
    endpoint: ${SHOP_URL}
    auth: {type: bearer, token: "${SHOP_KEY}"}
    tools:
      get_order:
        description: Look up one order's status and amount.
        request: GET /orders/{id}
        args: {id: string, "lines?": integer}
        retries: 1
        output_schema: {type: object, required: [status]}
      refund:
        description: Pay money back to the customer.
        request: POST /refunds
        args: {cents: integer}
        bind: {by: "{{caller.id}}"}
        scopes: [refund]
        approval: cents > `100`
"""


@pytest.fixture
def cli(monkeypatch):
    """Run the command in this process. With `typed`, a person at a terminal types that. A traceback fails the test."""

    def run(*words, typed=None, piped=None):
        monkeypatch.setattr(terminal, "is_interactive", lambda: typed is not None)
        result = CliRunner().invoke(app, [str(word) for word in words], input=typed or piped, catch_exceptions=False)
        result.data = json.loads(result.stdout) if "--json" in words and result.stdout else None
        return result

    return run


@pytest.fixture
def shop(service, monkeypatch):
    """A service, and a reach.yaml for it in the working directory."""
    monkeypatch.setenv("SHOP_URL", service.url)
    monkeypatch.setenv("SHOP_KEY", "canary-7Q-key")
    Path("reach.yaml").write_text(CONFIG)
    return service
