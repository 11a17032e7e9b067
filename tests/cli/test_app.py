import subprocess
import sys
from pathlib import Path

import pytest

from langchain_reach import Reach

APP = """
from langchain_reach import Reach

print("starting")
tools = Reach()

@tools.tool(effect="read")
def double(n: int) -> int:
    print("doubling")
    return 2 * n
"""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("tools", "reach init"),
        ("log -c nowhere.yaml", "cannot be read"),
        ("check -c .", "cannot be read"),
        ("log --since yesterday", "--since takes"),
        ("log --outcome timout", "'timeout'"),
        ("writes --settle x", "--happened"),
        ("writes --settle x --happened --not-happened", "--happened"),
        ("writes --settle x --happened", "No unsettled write"),
        ("call x --scope a", "--caller"),
        ("tools --app no_such_module:reach", "No module named"),
        ("tools --app json:decoder", "is not a Reach"),
        ("tools --app :", "--app :"),
        ("tools --app a:b --env dev", "--app takes no"),
        ("serve --stdio --port 1", "--stdio takes no"),
        ("init -c no/folder/reach.yaml", "No such file"),
        ("init nothing.json", "cannot be read"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(cli, words, cause):
    result = cli(*words.split(), "--json")
    assert (result.exit_code, result.data["ok"]) == (2, False)
    assert cause in result.stderr
    assert list(Path().iterdir()) == []


def test_an_applications_functions_can_be_called_and_what_it_prints_stays_out(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("doubler.py").write_text(APP)
    assert cli("call", "double", "n=21", "--app", "doubler.py:tools").stdout == "42\n"
    assert "It has tools" in cli("tools", "--app", "doubler").stderr
    assert cli("stats", "--json", "--app", "doubler:tools").data["double"]["calls"] == 1
    del sys.modules["doubler"]


def test_reading_the_log_imports_no_langchain():
    with Reach() as reach:
        trace = reach.call("missing").trace_id
    command = [sys.executable, "-X", "importtime", "-m", "langchain_reach.cli", "log", trace]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "unknown_tool" in done.stdout
    assert not [name for name in ("langchain_core", "langgraph", "aiohttp") if name in done.stderr]
