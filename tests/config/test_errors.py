from typing import Annotated, Literal

import pytest
from pydantic import Field

from langchain_reach.config.errors import validated
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.model import Model
from langchain_reach.core.policy import Policy


class Bearer(Model):
    type: Literal["bearer"]
    token: str


class Basic(Model):
    type: Literal["basic"]
    password: str = ""


class Custom:
    pass


class Target(Policy):
    auth: Annotated[Bearer | Basic, Field(discriminator="type")] | Custom | None = None
    either: str | Bearer | None = None
    tools: dict[str, Policy] = Field(default_factory=dict)


def message(data, origin="r.yaml: targets.shop"):
    with pytest.raises(ConfigError) as caught:
        validated(Target, data, origin)
    assert caught.value.__context__ is None
    return str(caught.value)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ({"tools": {"refund": {"timout": 1}}}, "tools.refund.timout: unknown key. Did you mean 'timeout'?"),
        ({"fallback": ["a", {"tool": "b", "arg": {}}]}, "fallback[1].arg: unknown key. Did you mean 'args'?"),
        ({"fallback": {"tool": "b", "arg": {}}}, "fallback.arg: unknown key. Did you mean 'args'?"),
        ({"breaker": {"failure": 1}}, "breaker.failure: unknown key. Did you mean 'failures'?"),
        ({"auth": {"type": "basic", "pasword": "canary"}}, "auth.pasword: unknown key. Did you mean 'password'?"),
        ({"auth": {"type": "baerer"}}, "auth.type: expected one of 'bearer', 'basic'. Did you mean 'bearer'?"),
        ({"auth": {"type": "canary"}}, "auth.type: expected one of 'bearer', 'basic'."),
        ({"auth": {"token": "canary"}}, "auth.type: this key is required."),
        ({"auth": {"type": "bearer", "token": 12345}}, "auth.token: expected text; put it in quotes."),
        ({"either": {"type": "bearer", "token": "a", "tokn": 1}}, "either.tokn: unknown key. Did you mean 'token'?"),
        ({"effect": "raed"}, "effect: expected one of 'read', 'write', 'idempotent'. Did you mean 'read'?"),
        ({"approval": ["canary"]}, "approval: expected true or false, or text, or a function."),
        ({"timeout": 0}, "timeout: must be greater than 0."),
        ({"zzz": 1}, "zzz: unknown key."),
    ],
)
def test_one_fault_is_one_line(data, says):
    assert message(data) == f"r.yaml: targets.shop.{says}"


def test_a_value_that_ran_into_its_key_is_not_shown():
    text = message({"auth": {"type": "basic", "password:canary": None}})
    assert "space after the colon" in text
    assert "canary" not in text


def test_origins():
    assert message({"cost": "x"}, "r.yaml:").startswith("r.yaml: cost: ")
    assert message(3, "Reach(): defaults").startswith("Reach(): defaults: expected a mapping")


def test_all_faults_are_listed_up_to_a_bound():
    assert len(message({"a": 1, "b": 2}).splitlines()) == 2
    assert len(message({f"k{n}": 1 for n in range(5000)}).splitlines()) == 21
