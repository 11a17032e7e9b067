from tests.support.peers import SECRET, TEXT, Peer


class Grpc(Peer):
    read = ("Get", {"text": TEXT})
    write = ("Add", {})
    refused = ("Get", {"status": "NOT_FOUND"})
    slow_read = ("Put", {"sleep": 2})
    slow_write = ("AddMany", {"sleep": 2})
    has_credentials = True
    _server = None

    def start(self):
        from tests.support.grpc_server import GrpcServer

        self._server = (self._server or GrpcServer(f"Bearer {SECRET}")).start()

    def stop(self):
        self._server.stop()

    def declare(self, reach, secret=SECRET):
        auth, tools = {"type": "bearer", "token": secret}, {"Put": {"effect": "read"}}
        reach.add_target("peer", protocol="grpc", endpoint=self._server.address, auth=auth, tools=tools)

    def effects(self):
        return sum(name.startswith("Add") for name, *_ in self._server.seen)


PEERS = [Grpc]
