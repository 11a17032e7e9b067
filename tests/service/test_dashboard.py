"""The dashboard, in headless Chromium."""

from decimal import Decimal

import pytest

from tests.support import needs
from tests.support.serving import ANN, OPS

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;'


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = needs.program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as running:
        yield running


@pytest.fixture
def page(browser, served):
    """It fails the test on a script error, a breach of the CSP, or a request to anywhere else."""
    faults = []
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", lambda message: "status of 40" in message.text or faults.append(message.text))
        opened.on("request", lambda request: request.url.startswith(served.url) or faults.append(request.url))
        yield opened
    assert faults == []


def test_only_an_operator_gets_in_and_the_token_leaves_the_address(page, served):
    assert "default-src 'none'" in page.goto(f"{served.url}/#token={ANN}").headers["content-security-policy"]
    page.get_by_text("This needs an operator's token").wait_for()
    assert (page.url, page.locator("main").is_visible()) == (f"{served.url}/", False)
    page.fill("#token", OPS)
    page.keyboard.press("Enter")
    page.get_by_text("No calls match.").wait_for()


def test_it_shows_breakers_charts_and_a_trace_with_each_attempt(page, served):
    for _ in range(5):
        served.call("fail", {"kind": "unavailable"})
    page.goto(f"{served.url}/#token={OPS}")
    page.get_by_text("fail: breaker open").wait_for()
    assert page.locator("#calls-chart svg").get_attribute("aria-label") == "Calls: 5 calls, 5 failed"
    assert page.locator("#latency-chart svg").is_visible()
    page.locator("#calls tbody tr").last.click()
    page.locator("#trace dl").wait_for()
    first, second = (bar.bounding_box() for bar in page.locator("#trace .attempt i").all())
    assert first["x"] + first["width"] < second["x"]


def test_text_from_calls_stays_text_and_long_numbers_stay_exact(page, served):
    served.call(MARKUP)
    served.call("rows", {MARKUP: 2**63 + 1}, thread=MARKUP)
    served.call("pay", {"cents": 13}, thread=MARKUP)
    served.reach.call("whoami", {"amount": Decimal("1.000000000000000001")})
    page.goto(f"{served.url}/#token={OPS}")
    page.get_by_role("button", name="rows").click()
    page.locator("#trace dl").wait_for()
    assert all(MARKUP in page.inner_text(part) for part in ("#calls", "#trace", "#writes"))
    assert str(2**63 + 1) in page.inner_text("#trace")
    page.get_by_role("button", name="whoami").click()
    page.locator("#trace").get_by_text('{"amount":1.000000000000000001}').wait_for()
    assert (page.locator("main img").count(), page.title()) == (0, "reach")


def test_a_write_is_settled_only_by_the_second_click(page, served, bank):
    served.call("pay", {"cents": 13})
    page.goto(f"{served.url}/#token={OPS}")
    page.get_by_role("button", name="It happened").click()
    assert len(bank.reach.unsettled()) == 1
    page.get_by_role("button", name="Confirm").click()
    page.locator("#writes-card").wait_for(state="hidden")
    assert (served.call("pay", {"cents": 13})["repeated"], bank.paid) == (True, [13])
