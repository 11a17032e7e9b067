"""The manual is true: its examples run, its configurations load, its links resolve and its tables are complete.

A page's Python blocks run in order, in one namespace and an empty folder.

- `<!-- not run: why -->` before a block has it only compiled, with its imports from this package checked.
- `<!-- output -->` before a text block gives what the page has printed since the last one, with … for any text.
- A block whose first line is a file's name, such as `# reach.yaml`, is saved under that name.
"""

import ast
import os
import re
import socket
import sys
import tomllib
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest import mock
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import ToolMessage
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_reach import Caller, ErrorKind, Reach
from langchain_reach.config.errors import validated
from langchain_reach.config.load import load
from langchain_reach.config.settings import Settings, TargetSettings, ToolSettings
from langchain_reach.connectors import connector_type
from langchain_reach.core.limits import Limits
from langchain_reach.core.policy import Policy
from langchain_reach.demo import running_shop, shop_config
from langchain_reach.demo.scenes import CLERK, ORDER
from langchain_reach.pipeline.chain import STAGES
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support.pages import PAGES, ROOT, Page

NOT_RUN = {"docs/team.md": "needs a hosted model", "docs/service.md": "connects to a made-up host"}
# These promise to run as they stand, so they get no preamble.
STAND_ALONE = {"README.md", "docs/getting-started.md"}
# A target with one of these keys reads a file that the page only names.
NAMES_A_FILE = {"openapi", "wsdl", "descriptors", "tls"}


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES.values() if p.code(language)], ids=lambda p: p.name)


@pytest.fixture(autouse=True)
def _only_our_own_servers(monkeypatch):
    """Examples name hosts and ports that belong to others. Python's sockets reach only what this test listens on."""
    ours, refused = set(), []
    listen, resolve = socket.socket.listen, socket.getaddrinfo

    def allow(is_ours, address):
        if not is_ours:
            refused.append(address)
            raise ConnectionRefusedError(f"an example may not contact {address}")

    def listening(self, *args):
        listen(self, *args)
        ours.add(self.getsockname())

    def guarded(connect):
        return lambda self, address: allow(address in ours, address) or connect(self, address)

    def resolving(host, *args, **options):
        return allow(host == "127.0.0.1", host) or resolve(host, *args, **options)

    monkeypatch.setattr(socket.socket, "listen", listening)
    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect))
    monkeypatch.setattr(socket.socket, "connect_ex", guarded(socket.socket.connect_ex))
    monkeypatch.setattr(socket, "getaddrinfo", resolving)
    with mock.patch.dict(os.environ):
        yield
    assert refused == []


def look_up_the_order(request):
    last = request.messages[-1]
    if isinstance(last, ToolMessage):
        return f"I found {last.text}"
    return tool_call("get_order", order_id=ORDER) if "get_order" in request.tool_names else "All is well."


def preamble(page, cleanup):
    """The names that examples take for granted: a `reach` on the demo shop, a `model`, and what one page needs."""
    shop = cleanup.enter_context(running_shop())
    os.environ.update(SHOP_URL=shop.url, SHOP_KEY=shop.api_key)
    Path("reach.yaml").write_text(yaml.safe_dump(shop_config(shop)))
    asks = page.name == "docs/permissions.md"
    reach = cleanup.enter_context(Reach.from_config("reach.yaml", policies={"get_order": {"approval": asks}}))
    model = ScriptedModel(look_up_the_order)
    names = {"shop": shop, "reach": reach, "model": model, "Reach": Reach, "Caller": Caller, "Command": Command}
    match page.name:
        case "docs/permissions.md":
            names["agent"] = create_agent(model, middleware=[reach.middleware()], checkpointer=InMemorySaver())
            names["question"] = {"messages": [("user", "Where is my order?")]}
            names["config"] = {"configurable": {"thread_id": "t2"}}
            names |= {"token": "a-token-of-anns", "args": {"order_id": ORDER, "cents": 100}}
        case "docs/writes.md":
            shop.faults.next("drop_after")
            assert reach.call("notify_purchasing", {"text": "Low"}, caller=CLERK).error.kind == "outcome_unknown"
            names["look_it_up"] = lambda write: bool(shop.query("SELECT * FROM notifications"))
        case "docs/connectors/knowledge.md":
            names["store"] = InMemoryVectorStore(DeterministicFakeEmbedding(size=4))
        case "docs/connectors/agents.md":
            reach.add(create_agent(model), name="summarise", description="Sums up.")
            names |= {"create_agent": create_agent, "tools": []}
    return names


def install(entry_points):
    """Put a package's entry points where `importlib.metadata` finds them."""
    folder = Path("example-1.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text("Name: example\nVersion: 1\n")
    groups = [[f"[{group}]", *map(" = ".join, points.items())] for group, points in entry_points.items()]
    (folder / "entry_points.txt").write_text("\n".join(line for group in groups for line in group))


def parsed(page, block):
    return ast.increment_lineno(ast.parse(block.text, page.name), block.line)


@pages_with("python")
def test_examples_compile_and_import_what_exists(page):
    for block in page.code("python"):
        tree = parsed(page, block)
        compile(tree, page.path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "langchain_reach":
                missing = [each.name for each in node.names if not hasattr(import_module(node.module), each.name)]
                assert not missing, f"{page.name}:{node.lineno}"


@pytest.mark.parametrize("name", [name for name in PAGES if PAGES[name].code("python") and name not in NOT_RUN])
def test_examples_run(name, tmp_path, monkeypatch, capsys):
    page = PAGES[name]
    monkeypatch.syspath_prepend(tmp_path)
    with ExitStack() as cleanup:
        names = {"__name__": "__main__"} | ({} if name in STAND_ALONE else preamble(page, cleanup))
        for block in page.blocks:
            if block.file_name:
                Path(block.file_name).write_text(block.text, encoding="utf-8")
                cleanup.callback(sys.modules.pop, block.file_name.removesuffix(".py"), None)
            if block.language == "toml":
                install(tomllib.loads(block.text).get("project", {}).get("entry-points", {}))
            elif block.language == "python" and "not run" not in block.note:
                exec(compile(parsed(page, block), page.path, "exec"), names)
                if isinstance(names.get("reach"), Reach):
                    cleanup.callback(names["reach"].close)
            elif "<!-- output -->" in block.note:
                printed = capsys.readouterr().out
                assert re.fullmatch(re.escape(block.text).replace("…", ".*"), printed), printed


def as_configuration(data):
    """A block may also show only some policy keys, or only some entries under a REST target's `tools`."""
    if data.keys() & {*Settings.model_fields, "environments"}:
        return data
    if data.keys() & Policy.model_fields.keys():
        return {"defaults": data}
    return {"targets": {"shop": {"protocol": "rest", "endpoint": "http://shop.example", "tools": data}}}


@pages_with("yaml")
def test_configurations_are_valid(page):
    for name in re.findall(r"\$\{(\w+)\}", page.text):
        os.environ[name] = "https://api.example" if "URL" in name else f"an-example-of-{name}"
    for block in page.code("yaml"):
        if "not run" in block.note:
            continue
        data, path = yaml.safe_load(block.text), Path(f"line-{block.line}.yaml")
        whole = as_configuration(data)
        path.write_text(block.text if whole is data else yaml.safe_dump(whole), encoding="utf-8")
        for env in [None, *whole.get("environments", ())]:
            targets = load(path, env).settings.targets
            for name, keys in targets.items():
                validated(connector_type(keys.get("protocol"), name).settings_type, keys, f"{path}: {name}")
            if not any(keys.keys() & NAMES_A_FILE or keys["protocol"] == "files" for keys in targets.values()):
                # A mocked target is never contacted, not even to list its tools.
                Reach.from_config(path, env=env, mode="mock", store="memory://", audit=False).close()


@pytest.mark.parametrize("name", PAGES)
def test_relative_links_resolve(name):
    def resolves(link):
        path = (PAGES[name].path.parent / unquote(link.path)).resolve() if link.path else PAGES[name].path
        return path.exists() and (not link.fragment or unquote(link.fragment) in Page(path).anchors)

    links = [link for link in map(urlsplit, PAGES[name].links) if not link.scheme]
    assert [link.geturl() for link in links if not resolves(link)] == []


def test_the_readme_lists_every_page():
    assert PAGES.keys() - {"README.md", *PAGES["README.md"].links} == set()


def first_column(name):
    cells = re.findall(r"^\| (.*?) \|", PAGES[name].text, re.MULTILINE)
    return [word for cell in cells for word in re.findall(r"`(\w+)`", cell)]


def test_every_key_and_kind_of_error_is_in_the_reference():
    keys = {key for model in (Settings, TargetSettings, ToolSettings, Limits) for key in model.model_fields}
    assert {*keys, *ErrorKind} - set(first_column("docs/configuration.md")) == set()


def test_the_stages_are_described_in_their_order():
    stages = [stage.__name__ for stage in STAGES]
    assert [word for word in first_column("docs/architecture.md") if word in stages] == stages


def test_the_extras_are_those_of_the_package():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    listed = first_column("docs/getting-started.md")
    assert set(listed[: listed.index("all") + 1]) == extras.keys()
