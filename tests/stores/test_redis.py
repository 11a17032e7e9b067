import socket
import threading
import time
import traceback
from contextlib import suppress

import pytest

from langchain_reach.core.errors import StoreError
from tests.support.redis import RedisServer
from tests.support.stores import alive, bump, eventually, get, put


@pytest.fixture
def store(opened, server):
    return opened(server.url)


def recovered(store):
    eventually(lambda: store.submit(lambda t: None).exception() is None)


def test_every_key_has_the_prefix_and_others_keys_are_not_seen(store, server):
    server.ask("SET", "open/theirs", "1")
    put(store, "open/ours")
    assert set(server.ask("KEYS", "*")) == {b"open/theirs", b"reach:format", b"reach:data:open/ours"}
    assert store.scan("open/").result() == {"open/ours": b"1"}


def test_a_scan_finds_a_rare_prefix_among_many_keys(store):
    store.submit(lambda t: [t.put(f"{'done' if n % 1000 else 'open'}/{n}", b"") for n in range(12_000)])
    assert set(store.scan("open/").result()) == {f"open/{n}" for n in range(0, 12_000, 1000)}


def test_a_change_takes_one_round_trip(store, server):
    for _ in range(10):
        store.submit(bump).result()
        get(store, "absent")
    assert server.ask("INFO", "commandstats")["cmdstat_eval"]["calls"] == 20


def test_the_first_change_after_a_restart_works_and_finds_the_data(store, server):
    store.submit(bump).result()
    server.restart()
    assert store.submit(bump).result() == 2


def test_an_idle_owner_is_alive_again_after_a_restart(store, server, opened):
    put(store, "a")
    server.restart()
    other = opened(server.url)
    eventually(lambda: alive(other, store.owner))


def test_what_a_worker_remembers_does_not_outlast_the_servers_data(store, server):
    put(store, "a")
    server.ask("FLUSHDB")
    assert get(store, "a") is None


def test_while_it_is_down_everything_fails_and_afterwards_it_works(store, server):
    put(store, "a")
    server.kill()
    for use in (lambda: put(store, "b"), lambda: store.scan("").result(), store.exists):
        with pytest.raises(StoreError, match=f"127.0.0.1:{server.port}"):
            use()
    server.start()
    recovered(store)
    assert store.scan("").result() == {"a": b"1"}


def test_while_it_hangs_one_change_waits_the_rest_fail_at_once_and_none_lands_later(opened, server):
    store = opened(f"{server.url}?socket_timeout=0.3")
    put(store, "a")
    with server.frozen():
        with pytest.raises(StoreError, match="may or may not"):
            store.submit(bump).result()
        for _ in range(12):
            future = store.submit(bump)
            assert future.done() and isinstance(future.exception(), StoreError)
            time.sleep(0.1)
    recovered(store)
    assert get(store, "count") is None


def test_a_commit_whose_answer_is_lost_is_an_error_and_is_not_sent_again(opened, server):
    def relay(client):
        with client, socket.create_connection(("127.0.0.1", server.port)) as redis, suppress(OSError):
            while request := client.recv(65536):
                redis.sendall(request)
                for _ in range(max(1, request.count(b"SETINFO"))):
                    answer = redis.recv(65536)
                    if b"done" in answer:
                        return
                    client.sendall(answer)
                    if answer.count(b"\r\n") > 1:
                        break

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        store = opened(f"redis://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(StoreError, match="may or may not"):
            store.submit(bump).result()
        store.close()
        listener.shutdown(socket.SHUT_RDWR)
    assert get(opened(server.url), "count") == b"1"


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_a_server_that_may_evict_is_refused_until_that_is_changed(store, server, policy):
    server.ask("CONFIG", "SET", "maxmemory", "100mb", "maxmemory-policy", policy)
    for _ in range(2):
        with pytest.raises(StoreError, match=f"{policy}.*noeviction"):
            put(store, "a")
    server.ask("CONFIG", "SET", "maxmemory-policy", "noeviction")
    assert store.submit(bump).result() == 1


def test_a_full_server_refuses_a_change_whole(store, server):
    put(store, "a")
    server.ask("CONFIG", "SET", "maxmemory", "1")
    with pytest.raises(StoreError, match="maxmemory"):
        store.submit(lambda t: (t.put("b", b""), t.delete("a"))).result()
    assert store.scan("").result() == {"a": b"1"}


def test_a_newer_format_is_refused(store, server):
    put(store, "a")
    server.ask("SET", "reach:format", "2")
    for future in (store.submit(bump), store.scan("")):
        with pytest.raises(StoreError, match="newer version"):
            future.result()
    assert server.ask("EXISTS", "reach:data:count") == 0


def test_a_password_is_used_and_never_shown(opened):
    with RedisServer(password="correct-horse") as server:
        assert opened(server.url).submit(bump).result() == 1
        error = opened(server.url.replace("correct", "mistaken")).submit(bump).exception()
    assert "password" in str(error)
    assert "horse" not in "".join(traceback.format_exception(error))


def test_it_works_over_a_unix_socket(opened):
    with RedisServer("--unixsocket", "redis.sock") as server:
        assert opened(f"unix://{server.folder}/redis.sock").submit(bump).result() == 1
