"""What the SQL tests share."""

import contextlib
import socket
import socketserver
import threading
import time

import pytest

BINS = [(1, "a", 10), (2, "b", 20), (3, None, 30)]


def on(*peers):
    """Run a test on these databases only."""
    return pytest.mark.parametrize("db", peers, indirect=True, ids=lambda peer: peer.__name__)


def query(reach, sql):
    return reach.call("db_query", {"sql": sql})


def bins(db):
    return db.ask("SELECT * FROM bins ORDER BY id")


def eventually(condition, seconds=5):
    give_up = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < give_up:
        time.sleep(0.02)
    return holds


@contextlib.contextmanager
def cut_at(port, word):
    """A relay to a loopback port. It passes on the packet that holds the word, and drops the line at its answer."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            self.doomed = False
            with socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(OSError):
                threading.Thread(target=self.forward, args=(server,), daemon=True).start()
                while (data := server.recv(65536)) and not self.doomed:
                    self.request.sendall(data)
                server.shutdown(socket.SHUT_RDWR)

        def forward(self, server):
            with contextlib.suppress(OSError):
                while data := self.request.recv(65536):
                    self.doomed |= word in data
                    server.sendall(data)
                server.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()
