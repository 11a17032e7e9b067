"""An exception from a real client library counts as the same failure would for REST."""

import urllib.request

import aiohttp
import httpx
import httpx2
import pytest
import requests

from langchain_reach import Reach, ToolFailure
from langchain_reach.testing import ManualClock
from tests.support.service import DROP, HANG, Response, Service


async def with_aiohttp(url):
    timeout = aiohttp.ClientTimeout(sock_read=0.2)
    async with aiohttp.ClientSession(raise_for_status=True, timeout=timeout) as session, session.post(url):
        pass


def with_urllib(url):
    try:
        urllib.request.urlopen(url, b"", timeout=0.2).close()
    except urllib.error.HTTPError as error:
        error.close()
        raise


def wrapped(url):
    try:
        CLIENTS["httpx"](url)
    except httpx.HTTPError as error:
        raise RuntimeError("the payment service failed") from error


CLIENTS = {
    "httpx": lambda url: httpx.post(url, timeout=0.2, verify=False).raise_for_status(),
    "httpx2": lambda url: httpx2.post(url, timeout=0.2, verify=False).raise_for_status(),
    "requests": lambda url: requests.post(url, timeout=0.2).raise_for_status(),
    "urllib": with_urllib,
    "aiohttp": with_aiohttp,
    "wrapped": wrapped,
}


def pay_with(function, effect="write"):
    reach = Reach(store="memory://", clock=ManualClock())
    reach.add(function, name="pay", **({"effect": effect} if effect else {}))
    return reach


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("answer", "kind", "requests"),
    [
        (DROP, "outcome_unknown", 1),
        (HANG, "outcome_unknown", 1),
        (Response(503), "outcome_unknown", 1),
        (Response(429, headers={"Retry-After": 2}), "rate_limited", 3),
        (Response(402), "rejected", 1),
        (Response(401), "auth_failed", 1),
    ],
    ids=["dropped", "hung", "503", "429", "402", "401"],
)
def test_a_write_is_sent_again_only_if_it_surely_did_not_happen(service, client, answer, kind, requests):
    service.on("POST /", answer)
    assert pay_with(CLIENTS[client]).call("pay", {"url": service.url + "/"}).error.kind == kind
    assert len(service.requests) == requests


@pytest.mark.parametrize("client", CLIENTS)
def test_a_refused_connection_is_retried(client):
    with Service() as closed:
        pass
    result = pay_with(CLIENTS[client]).call("pay", {"url": closed.url})
    assert (result.error.kind, result.attempts) == ("unavailable", 3)


def test_an_error_raised_while_handling_a_refusal_proves_nothing():
    def pay():
        try:
            raise ConnectionRefusedError
        except ConnectionRefusedError:
            return {}["receipt"]  # after paying elsewhere

    result = pay_with(pay).call("pay")
    assert (result.error.kind, result.attempts) == ("outcome_unknown", 1)


@pytest.mark.parametrize(
    ("effect", "kind"), [("read", "tool_error"), (None, "tool_error"), ("write", "outcome_unknown")]
)
def test_any_other_exception_is_doubt_only_for_a_declared_write(effect, kind):
    result = pay_with(lambda: 1 / 0, effect).call("pay")
    assert (result.error.kind, result.attempts) == (kind, 1)
    assert "ZeroDivisionError" in result.text


def test_a_function_can_state_its_own_failure():
    failures = [ToolFailure("unavailable", "warming up", retry_after=5)]

    def pay():
        if failures:
            raise failures.pop()
        return "paid"

    result = pay_with(pay).call("pay")
    assert (result.value, result.attempts) == ("paid", 2)
    assert result.elapsed >= 5
