from tests.support import needs
from tests.support.peers import SECRET, TEXT, Peer


class A2a(Peer):
    read = ("echo", {"task": TEXT})
    write = ("add", {"task": "one"})
    refused = ("refuse", {"task": "dance"})
    slow_read = ("slow", {"task": "think"})
    slow_write = ("slow_add", {"task": "one"})
    has_credentials = True
    version = "1.0"

    def __init__(self):
        self._server = None

    def declare(self, reach, secret=SECRET):
        tools = {name: {"effect": "read"} for name in ("echo", "slow")}
        auth = {"type": "bearer", "token": secret}
        reach.add_target("peer", protocol="agent", endpoint=self._server.url, auth=auth, tools=tools)

    def effects(self):
        return self._server.effects

    def start(self):
        needs.library("a2a")
        from tests.support.a2a_server import A2aServer

        self._server = (self._server or A2aServer(SECRET, self.version)).start()

    def stop(self):
        if self._server:
            self._server.stop()


class A2aOld(A2a):
    version = "0.3"


PEERS = [A2a, A2aOld]
