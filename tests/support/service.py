"""A real HTTP server on loopback that does what a test tells it to, and remembers what it saw."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DROP = object()  # close the socket without answering
HANG = object()  # answer nothing until the server stops


@dataclass
class Request:
    method: str
    target: str  # the path and query, as they were on the wire
    headers: Message
    body: bytes
    port: int  # the client's, which tells connections apart

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """Bytes are sent as they are, a string as plain text, and anything else as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


class Service:
    """`service.on("GET /orders/7", Response(503), {"status": "paid"})` answers in turn, and repeats the last.

    An answer is a `Response`, a body, `DROP`, `HANG`, or a function from the `Request` to one of these.
    A route that ends in `*` matches by prefix.
    """

    def __init__(self, port=0, tls=None):
        self.requests = []
        self._routes = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._sockets = set()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.service = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def on(self, route, *answers):
        self._routes[route] = list(answers)
        return self

    def seen(self, route):
        return [request for request in self.requests if _matches(route, request)]

    def stop(self):
        if not self._stopped.is_set():
            self._stopped.set()
            self._server.shutdown()
            self._server.server_close()
            for connection in list(self._sockets):
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            answers = next((a for route, a in self._routes.items() if _matches(route, request)), [Response(404)])
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        return answer(request) if callable(answer) else answer


def _matches(route, request):
    line = f"{request.method} {request.path}"
    return line.startswith(route[:-1]) if route.endswith("*") else line == route


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.service._sockets.add(self.connection)
        with contextlib.suppress(OSError):  # clients time out and leave
            super().handle()
        self.server.service._sockets.discard(self.connection)

    def serve(self):
        service = self.server.service
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = service._answer(Request(self.command, self.path, self.headers, body, self.client_address[1]))
        if answer is HANG:
            service._stopped.wait(60)
        if answer is HANG or answer is DROP:
            self.close_connection = True
            return
        response = answer if isinstance(answer, Response) else Response(200, answer)
        if isinstance(response.body, bytes):
            content, headers = response.body, {}
        elif isinstance(response.body, str):
            content, headers = response.body.encode(), {"Content-Type": "text/plain; charset=utf-8"}
        else:
            content, headers = json.dumps(response.body).encode(), {"Content-Type": "application/json"}
        self.send_response(response.status)
        for name, value in {**headers, "Content-Length": len(content), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = serve

    def log_message(self, *_):
        pass
