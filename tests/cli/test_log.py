import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach import Reach
from langchain_reach.cli import terminal
from tests.support.service import Response

STYLED = "[red]a[/] \x1b[31mb \x9b1m \u202ec"


def test_records_are_listed_counted_and_drawn_with_no_secret_in_the_environment(cli, shop, monkeypatch):
    shop.on("GET /orders/7", Response(503, "busy"), {"status": "paid"})
    trace = cli("call", "get_order", "id=7", "--json").data["trace_id"]
    cli("call", "get_order", "id=8")
    monkeypatch.delenv("SHOP_KEY")
    assert [each["outcome"] for each in cli("log", "--json", "--since", "1h").data] == ["ok", "rejected"]
    assert [each["args"] for each in cli("log", "--json", "--outcome", "failed").data] == [{"id": "8"}]
    assert [json.loads(line)["args"]["id"] for line in cli("log", "--export").stdout.splitlines()] == ["7", "8"]
    assert trace not in cli("log", "-n", "1").stdout
    drawn = cli("log", trace).stdout
    bars = [line.split("|")[1] for line in drawn.splitlines() if "|" in line]
    assert bars[0] == "=" * 32
    assert bars[1].rindex("=") < bars[2].index("=")
    assert "busy" in drawn
    assert cli("log", "0" * 32).exit_code == 1
    counted = cli("stats", "--json").data["get_order"]
    assert (counted["calls"], counted["retries"], counted["errors"]) == (2, 1, {"rejected": 1})
    assert "rejected 1" in cli("stats").stdout


@pytest.mark.parametrize("text", [None, "", "store: redis://:${NO_SUCH_PASSWORD}@127.0.0.1:1"])
def test_the_log_is_found_with_no_file_no_target_or_no_password_for_the_store(cli, text):
    with Reach() as reach:
        reach.call("missing")
    if text is not None:
        Path("reach.yaml").write_text(text)
    assert cli("log", "--json").data[0]["tool"] == "missing"


@pytest.mark.parametrize("command", ["log", "stats", "writes"])
def test_a_store_in_memory_is_not_reported_as_empty(cli, command):
    Path("reach.yaml").write_text("store: memory://")
    assert "memory://" in cli(command).stderr


def test_text_from_calls_stays_text(cli, shop):
    shop.on("GET /orders/*", Response(404, STYLED))
    called = cli("call", "get_order", f"id={STYLED}", "--caller", "a\nb")
    trace = cli("log", "--json").data[0]["trace_id"]
    for result in (called, cli("log"), cli("log", trace), cli("log", "--export")):
        assert "[red]a[/]" in result.output
        assert not set(result.output) & set("\x1b\x9b\u202e")
    assert len(cli("log").stdout.splitlines()) == 2


@given(st.text())
def test_printed_json_means_the_same_and_holds_no_control_character(text):
    printed = terminal.json_text([text])
    assert json.loads(printed) == [text]
    assert not [each for each in printed if each < " " or "\x7f" <= each <= "\x9f"]
