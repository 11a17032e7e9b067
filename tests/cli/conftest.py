import json

import pytest
from typer.testing import CliRunner

from langchain_reach.cli import terminal
from langchain_reach.cli.app import app


@pytest.fixture
def cli(monkeypatch):
    """Run the command in this process. With `typed`, a person at a terminal types that. A traceback fails the test."""

    def run(*words, typed=None, piped=None):
        monkeypatch.setattr(terminal, "is_interactive", lambda: typed is not None)
        result = CliRunner().invoke(app, [str(word) for word in words], input=typed or piped, catch_exceptions=False)
        result.data = json.loads(result.stdout) if "--json" in words and result.stdout else None
        return result

    return run
