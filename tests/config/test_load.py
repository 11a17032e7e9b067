import json
import re
from copy import deepcopy
from pathlib import Path

import pytest

from langchain_reach import Reach
from langchain_reach.config.load import load
from langchain_reach.core.errors import ConfigError

FILE = """
defaults: {timeout: 10, retries: "${T_RETRIES:-1}"}
targets:
  shop:
    endpoint: ["${T_URL}", b]
    auth: {type: api_key, header: X-Key, value: "${T_KEY}"}
environments:
  empty:
  dev:
    defaults:
    targets: {shop: {endpoint: local, auth: {type: bearer, token: t}}}
  prod: {defaults: {timeout: 3}}
"""


def saved(text):
    path = Path("conf/reach.yaml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_an_environment_is_laid_over_the_rest(monkeypatch, tmp_path):
    for name, value in {"REACH_ENV": "prod", "T_URL": "http://shop: #1", "T_KEY": "canary-7Q"}.items():
        monkeypatch.setenv(name, value)
    loaded = load(saved(FILE))
    assert (loaded.settings.defaults.timeout, loaded.settings.defaults.retries) == (3, 1)
    assert loaded.settings.targets["shop"]["endpoint"] == ["http://shop: #1", "b"]
    assert (loaded.folder, loaded.origin, loaded.env) == (tmp_path / "conf", "conf/reach.yaml:", "prod")
    assert loaded.secrets == ("canary-7Q",)
    assert "canary" not in repr(loaded)


def test_only_what_is_chosen_needs_its_variables(monkeypatch):
    monkeypatch.setenv("REACH_ENV", "prod")
    settings = load(saved(FILE), "dev").settings
    assert settings.targets["shop"] == {"endpoint": "local", "auth": {"type": "bearer", "token": "t"}}
    assert settings.defaults.timeout == 10


def test_only_false_switches_the_audit_log_off():
    assert load(saved("audit:\n  # days: 90\n")).settings.audit.days == 30
    assert load(saved("audit: false")).settings.audit is None


@pytest.mark.parametrize("key", ["audit", "recording"])
def test_a_files_path_may_start_at_home_and_must_name_a_file(key):
    settings = load({key: "~/calls"}).settings
    assert (settings.recording or settings.audit.path) == Path.home() / "calls"
    no_files = dict.fromkeys(("", "a\0b", "a\ud800"), "path of a file")
    for path, cause in {"~no-such-user/calls": "home folder", **no_files}.items():
        with pytest.raises(ConfigError, match=f"{key}.*{cause}"):
            load({key: path})


def test_all_missing_variables_are_named():
    with pytest.raises(ConfigError, match=r"T_URL \(at targets.shop.endpoint\[0\]\), T_KEY \(at targets.shop.auth"):
        load(saved(FILE), "empty")


def test_an_unknown_environment(monkeypatch):
    monkeypatch.setenv("REACH_ENV", "prd")
    assert load({}).env == "prd"
    with pytest.raises(ConfigError, match=r"from REACH_ENV.*Did you mean 'prod'"):
        load(saved(FILE))
    with pytest.raises(ConfigError, match="no entry 'dev'"):
        load({}, "dev")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("environment: {}", "Did you mean 'environments'"),
        ("environments: {dev: {target: {}}}", "environments.dev.target: unknown key. Did you mean 'targets'"),
        ("environments: [dev]", "environments: expected a mapping"),
        ("- a", "expected a mapping"),
    ],
)
def test_a_wrong_shape(text, says):
    with pytest.raises(ConfigError, match=says):
        load(saved(text))


@pytest.mark.parametrize("text", ["", "# nothing", "defaults:\ntargets:\nlimits:\npolicies:\nenvironments:"])
def test_an_empty_section_is_none(text):
    assert load(saved(text)).settings == load({}).settings


def test_an_empty_breaker_section_leaves_the_breaker_on():
    assert load(saved("defaults:\n  breaker:")).settings.defaults.breaker is not None


def test_a_mapping_keeps_its_objects_and_is_not_changed():
    source = {
        "targets": {"a": {"auth": print, "x": ["${T_X:-1}"]}},
        "environments": {"e": {"targets": {"a": {"y": 2}}}},
    }
    before, store = deepcopy(source), object()
    assert load(source, "e").settings.targets["a"] == {"auth": print, "x": ["1"], "y": 2}
    assert source == before
    assert load({"store": store}).settings.store is store


def test_a_mapping_that_contains_itself_is_refused():
    target = {}
    target["json"] = target
    with pytest.raises(ConfigError, match="contains itself"):
        load({"targets": {"a": target}})


def test_a_file_can_raise_its_own_limit():
    rows = [f"      a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(8)]
    large = "\n".join(["targets:", "  t:", "    json:", "      a0: &a0 x", *rows, ""])
    limit = "limits: {document_bytes: 900000000}"
    assert load(saved(large + limit)).settings.limits.document_bytes == 900_000_000
    for text in (large, f"{large}# {limit}"):
        with pytest.raises(ConfigError, match=r"Raise limits\.document_bytes"):
            load(saved(text))


@pytest.mark.parametrize("start", ["", "# so it is read as YAML\n"])
def test_a_long_fraction_reaches_the_system_whole(service, start):
    long = "0.12345678901234567890123"
    tool = {"request": "POST /x", "json": {"fee": "LONG"}, "query": {"q": "LONG"}, "bind": {"rate": "LONG"}}
    tool |= {"args": {"n": {"type": "number", "minimum": "LONG"}}, "timeout": "9LONG"}
    target = {"protocol": "rest", "endpoint": service.on("POST /x", "ok").url, "tools": {"t": tool}}
    text = json.dumps({"store": "memory://", "targets": {"shop": target}})
    with Reach.from_config(saved(start + re.sub('"(9?)LONG"', rf"\g<1>{long}", text))) as reach:
        assert reach.call("t", {"n": 0.1}).error.kind == "invalid_arguments"
        reach.call("t", {"n": 1}).unwrap()
    (request,) = service.requests
    assert json.loads(request.body, parse_float=str) == {"fee": long, "rate": long, "n": 1}
    assert request.query == {"q": long}
