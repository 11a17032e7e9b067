"""What every store promises within one process."""

import asyncio
import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach.core.errors import StoreError
from langchain_reach.core.secrets import Secrets
from langchain_reach.stores import draft, open_store
from tests.support.stores import alive, bump, eventually, get, put

KEYS = st.sampled_from(["", "a", "a/", "a/b", "a*", "a[b]", "a\\", "a%", "A", "a\0b", "订单", "\ud800", "format"])
STEPS = st.lists(st.tuples(st.sampled_from(["get", "put", "delete"]), KEYS, st.binary(max_size=3)), max_size=5)


def test_any_changes_act_as_on_a_dict_and_one_that_raises_leaves_nothing(store):
    model = {}

    @settings(max_examples=60)
    @given(st.lists(st.tuples(STEPS, st.booleans()), max_size=6), KEYS)
    def check(changes, prefix):
        nonlocal model
        pending = []
        for steps, fails in changes:

            def change(t, steps=steps, fails=fails):
                seen = [t.put(key, value) if verb == "put" else getattr(t, verb)(key) for verb, key, value in steps]
                if fails:
                    raise LookupError(seen)
                return seen

            after, expected = dict(model), []
            for verb, key, value in steps:
                expected.append(after.get(key) if verb == "get" else None)
                if verb == "put":
                    after[key] = value
                elif verb == "delete":
                    after.pop(key, None)
            model = model if fails else after
            pending.append((store.submit(change), fails, expected))
        assert store.scan(prefix).result() == {key: value for key, value in model.items() if key.startswith(prefix)}
        for future, fails, expected in pending:
            assert (future.exception().args[0] if fails else future.result()) == expected

    check()


async def test_concurrent_changes_apply_in_the_order_submitted(store):
    assert await asyncio.gather(*(store.update(bump) for _ in range(1000))) == list(range(1, 1001))


def test_threads_that_change_and_close_at_once_lose_nothing(store):
    def work(number):
        future = store.submit(bump)
        if number % 10 == 0:
            store.close()
        return future.result()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(200))) == list(range(1, 201))


def test_a_value_is_gone_after_its_lifetime_unless_put_again_without_one(store, clock):
    for key, ttl in {"short": 0.1, "renewed": 0.1, "long": 600, "none": 0, "endless": float("inf")}.items():
        put(store, key, ttl=ttl)
    put(store, "renewed")
    if store.shared:
        time.sleep(0.15)
    clock.ahead = 1
    assert get(store, "short") is None
    assert set(store.scan("").result()) == {"renewed", "long", "endless"}


def test_a_50_mb_value_comes_back_whole(store):
    value = os.urandom(2**20) * 50
    put(store, "large", value)
    assert (get(store, "large") == value) is True


def test_a_bad_value_fails_only_its_own_change(store, monkeypatch):
    monkeypatch.setattr(draft, "MAX_VALUE", 10)
    futures = [store.submit(lambda t, v=value: t.put("key", v)) for value in (b"fine", "text", bytes(11))]
    assert [type(future.exception()) for future in futures] == [type(None), TypeError, StoreError]
    assert get(store, "key") == b"fine"


def test_a_change_cannot_be_cancelled(store):
    future = store.submit(bump)
    assert not future.cancel()
    assert future.result() == 1


def test_looking_does_not_create_a_store(store, tmp_path):
    assert store.scan("").result() == {}
    assert not store.exists()
    assert list(tmp_path.iterdir()) == []
    store.submit(bump)
    assert store.exists()


def test_close_finishes_what_was_submitted_and_later_use_opens_it_again(store):
    futures = [store.submit(bump) for _ in range(50)]
    store.close()
    assert all(future.done() for future in futures)
    assert store.submit(bump).result() == 51


def test_a_callback_may_submit_and_close(store):
    done = threading.Event()
    store.submit(bump).add_done_callback(lambda _: (store.submit(bump), store.close(), done.set()))
    assert done.wait(10)
    assert get(store, "count") == b"2"


def test_its_own_owner_is_alive_and_a_stranger_is_not(store):
    assert [alive(store, owner) for owner in (store.owner, "0" * 32, "../store.db", "")] == [True, False, False, False]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="counts descriptors through /proc")
def test_a_dropped_store_leaves_no_thread_or_file_open(location, tmp_path, clock):
    gc.collect()
    threads, files = set(threading.enumerate()), len(list(Path("/proc/self/fd").iterdir()))
    store = open_store(location, tmp_path, clock, Secrets())
    store.submit(lambda t, held=store: t.put("owner", held.owner.encode())).result()
    last = store.submit(bump)
    del store
    assert last.result() == 1
    eventually(lambda: set(threading.enumerate()) <= threads)
    assert len(list(Path("/proc/self/fd").iterdir())) <= files
