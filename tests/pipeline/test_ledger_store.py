"""What the ledger leaves in its store, and what happens to writes when the store fails."""

import datetime
import decimal
import os
import resource
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from langchain_reach import Reach, ReachError
from langchain_reach.testing import ManualClock
from tests.support.service import DROP, Response
from tests.support.writes import DAY, PAID, PAY, bank, exit_code, forked, kind, until


def sql(folder, statement):
    with closing(sqlite3.connect(Path(folder, "store.db"), isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


@contextmanager
def full_disk(folder):
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard))
    try:
        yield "disk may be full"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))


@contextmanager
def read_only(folder):
    folder.chmod(0o500)
    yield "read-only"
    folder.chmod(0o700)


@contextmanager
def newer(folder):
    sql(folder, "PRAGMA user_version = 2")
    yield "newer version"
    sql(folder, "PRAGMA user_version = 1")


@pytest.mark.parametrize("trouble", [full_disk, read_only, newer])
def test_a_store_that_cannot_be_written_stops_writes_and_loses_nothing(service, trouble):
    service.on(PAY, PAID, DROP, PAID).on("GET /balance", {"cents": 1})

    def work(top):
        folder = Path(top, "state")
        with bank(service.url, store=folder, key="to", others={"balance": {"request": "GET /balance"}}) as reach:
            assert reach.call("balance").ok  # which loads all that a request needs
            if os.getuid() == 0:  # whom no permission stops
                os.chown(top, 65534, -1)
                os.setuid(65534)
            assert [kind(reach.call("pay", {"to": to}, thread=to)) for to in "ab"] == ["ok", "outcome_unknown"]
            reach.close()
            with trouble(folder) as cause:
                refused = reach.call("pay", {"to": "c"})
                assert kind(refused) == "unavailable" and cause in refused.text and str(folder) in refused.text
                assert reach.call("balance").ok
                with pytest.raises(ReachError, match=cause):
                    reach.unsettled()
            assert [write.args for write in reach.unsettled()] == [{"to": "b"}]
            assert reach.call("pay", {"to": "a"}).repeated
            assert reach.call("pay", {"to": "c"}).ok

    with tempfile.TemporaryDirectory() as top:
        assert exit_code(forked(work, top)) == 0
    assert [request.json["to"] for request in service.seen(PAY)] == ["a", "b", "c"]


def test_a_success_that_the_store_missed_is_told_and_recorded_later():
    paid = []

    def pay():
        sql(".reach", "PRAGMA user_version = 2")
        paid.append(1)
        return "paid"

    with Reach([pay]) as reach:
        assert reach.call("pay", key="k").value == "paid"
        sql(".reach", "PRAGMA user_version = 1")
        until(lambda: sql(".reach", "SELECT 1 FROM entries WHERE CAST(key AS TEXT) LIKE 'reply/%'"))
        assert reach.call("pay", key="k").repeated
    assert paid == [1]


def test_after_30_days_only_doubts_are_left(service):
    service.on(PAY, PAID, Response(409), DROP, DROP, PAID)
    clock = ManualClock()
    with bank(service.url, clock=clock, key="to") as reach:
        results = [reach.call("pay", {"to": to}, thread=to) for to in ("done", "failed", "settled", "open")]
        reach.settle(results[2].write_id, happened=True)
        clock.advance(30 * DAY + 5)
        last = reach.call("pay", {"to": "last"})
        assert [write.id for write in reach.unsettled()] == [results[3].write_id]
    stored = repr(sql(".reach", "SELECT key, value FROM entries"))
    assert [result.write_id in stored for result in (*results, last)] == [False, False, False, True, True]


def test_sensitive_arguments_are_masked_in_the_record(service):
    service.on(PAY, DROP)
    with bank(service.url, sensitive="to") as reach:
        reach.call("pay", {"to": "DE89-3704", "cents": 5})
        assert reach.unsettled()[0].args == {"to": "[hidden]", "cents": 5}
    assert "DE89" not in repr(sql(".reach", "SELECT * FROM entries"))


@pytest.mark.parametrize(
    "value",
    [None, "", "null", "a\nb", 10**30, b"\xff\x00", {1: "a"}, [datetime.date(2027, 1, 2)], decimal.Decimal("1.10")],
    ids=repr,
)
def test_a_recorded_result_is_the_value_that_was_returned(value):
    with Reach() as reach:
        reach.add(lambda: value, name="make")
        first, again = (reach.call("make", key="k") for _ in range(2))
    assert again.repeated and (again.value, type(again.value)) == (first.value, type(first.value))
