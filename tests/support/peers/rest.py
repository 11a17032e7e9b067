from tests.support.peers import SECRET, TEXT, Peer
from tests.support.service import HANG, Response, Service


class Rest(Peer):
    read = ("echo", {"text": TEXT})
    write = ("add", {})
    refused = ("missing", {})
    slow_read = ("slow", {})
    slow_write = ("slow_add", {})
    has_credentials = True

    def __init__(self):
        self._service, self._port, self._effects = None, 0, 0

    def declare(self, reach, secret=SECRET):
        tools = {
            "echo": {"request": "GET /echo", "args": {"text": "string"}},
            "add": {"request": "POST /add"},
            "missing": {"request": "GET /missing"},
            "slow": {"request": "GET /slow"},
            "slow_add": {"request": "POST /slow"},
        }
        auth = {"type": "bearer", "token": secret}
        reach.add_target("peer", protocol="rest", endpoint=f"http://127.0.0.1:{self._port}", auth=auth, tools=tools)

    def effects(self):
        return self._effects

    def start(self):
        if self._service is None:
            self._service = Service(self._port).on("GET *", self._answer).on("POST *", self._answer)
            self._port = self._service.port

    def stop(self):
        if self._service:
            self._service.stop()
            self._service = None

    def _answer(self, request):
        if request.headers["Authorization"] != f"Bearer {SECRET}":
            return Response(401, f"not {request.headers['Authorization']}")
        self._effects += request.method == "POST"
        return {"/slow": HANG, "/missing": Response(404, "no such thing")}.get(request.path, request.query)


PEERS = [Rest]
