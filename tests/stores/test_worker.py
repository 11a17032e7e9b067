"""What SQLite and Redis promise among real processes."""

import os
import time
from contextlib import ExitStack

import pytest

from tests.support.stores import alive, child, eventually, finish, get, put, run

pytestmark = pytest.mark.parametrize("location", ["sqlite", "redis"], indirect=True)


def test_processes_that_race_to_create_it_and_hammer_one_key_each_get_their_own_counts(location):
    code = """
        print(flush=True)
        input()
        print(*[store.submit(bump).result() for _ in range(100)])
    """
    with ExitStack() as stack:
        workers = [stack.enter_context(child(location, code)) for _ in range(4)]
        for worker in workers:
            worker.stdout.readline()
        for worker in workers:
            print(file=worker.stdin, flush=True)
        counts = [int(count) for worker in workers for count in finish(worker).split()]
    assert sorted(counts) == list(range(1, 401))


def test_a_slow_change_is_not_starved_by_quick_ones(location, store):
    def slow(t):
        count = t.get("count")
        time.sleep(0.05)
        t.put("count", count)
        return int(count)

    code = "store.submit(bump).result(); print(flush=True)\nwhile True: store.submit(bump).result()"
    with child(location, code) as one, child(location, code) as two:
        one.stdout.readline(), two.stdout.readline()
        assert store.submit(slow).result() >= 2


def test_a_killed_process_is_dead_even_as_a_zombie_and_what_it_confirmed_is_kept(location, store):
    code = (
        "put('a').result(); print(store.owner, flush=True)\nwhile True: print(store.submit(bump).result(), flush=True)"
    )
    with child(location, code) as worker:
        owner = worker.stdout.readline().strip()
        first = worker.stdout.readline()
        assert alive(store, owner)
        worker.kill()
        os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
        assert not alive(store, owner)
        confirmed = int((first + worker.stdout.read()).split()[-1])
    assert int(get(store, "count")) in (confirmed, confirmed + 1)


def test_two_stores_in_one_process_see_each_other(location, store, opened):
    other = opened(location)
    put(other, "a", b"theirs")
    assert get(store, "a") == b"theirs"
    assert alive(store, other.owner)
    assert alive(store, other.owner), "asking must not disturb the owner"
    other.close()
    eventually(lambda: not alive(store, other.owner))


def test_a_result_never_rests_on_a_value_that_another_has_since_changed(location, store, opened):
    put(store, "pointer", b"a")
    opened(location).submit(lambda t: (t.put("pointer", b"b"), t.put("b", b"new"))).result()
    assert store.submit(lambda t: t.get(t.get("pointer").decode()).upper()).result() == b"NEW"


def test_a_forked_child_is_its_own_owner_and_outlives_its_parent(location, store):
    code = """
        put("parent").result()
        parent = store.owner
        if os.fork():
            time.sleep(60)
        put("child").result()
        print(parent, store.owner, flush=True)
        input()
        put("orphan")
    """
    with child(location, code) as worker:
        parent, forked = worker.stdout.readline().split()
        assert parent != forked
        assert (alive(store, parent), alive(store, forked)) == (True, True)
        worker.kill()
        worker.wait()
        assert (alive(store, parent), alive(store, forked)) == (False, True)
        assert worker.communicate("\n") == ("", "")
    assert set(store.scan("").result()) == {"parent", "child", "orphan"}


def test_a_childs_commits_survive_its_parent_closing(location, store):
    code = """
        put("parent").result()
        (ready, tell_ready), (closed, tell_closed) = os.pipe(), os.pipe()
        if not os.fork():
            put("before").result()
            os.write(tell_ready, b".")
            os.read(closed, 1)
            put("after").result()
            os._exit(0)
        os.read(ready, 1)
        store.close()
        os.write(tell_closed, b".")
        os.wait()
    """
    run(location, code)
    assert set(store.scan("").result()) == {"parent", "before", "after"}


def test_forks_amid_changes_repeat_none_and_children_flush_as_they_end(location, store):
    code = """
        import multiprocessing
        for _ in range(8):
            for _ in range(50):
                store.submit(bump)
            process = multiprocessing.get_context("fork").Process(target=store.submit, args=[bump])
            process.start()
            process.join()
    """
    run(location, code)
    assert get(store, "count") == b"408"


def test_a_script_that_never_closes_it_loses_nothing_even_from_an_exit_handler(location, store):
    code = """
        import atexit
        atexit.register(store.submit, bump)
        for _ in range(500):
            store.submit(bump)
    """
    run(location, code)
    assert get(store, "count") == b"501"


def test_a_change_from_an_exit_handler_that_runs_after_the_flush_is_kept(location, store):
    code = """
        import atexit
        from langchain_reach.stores import worker
        atexit.register(store.submit, bump)
        atexit.register(worker._exit._flush)
    """
    run(location, code)
    assert get(store, "count") == b"1"
