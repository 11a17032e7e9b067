from tests.support.peers import SECRET
from tests.support.peers.rest import Rest

_TEXT = {"name": "text", "in": "query", "schema": {"type": "string"}}
_DOCUMENT = {
    "openapi": "3.1.0",
    "paths": {
        "/echo": {"get": {"operationId": "echo", "parameters": [_TEXT]}},
        "/add": {"post": {"operationId": "add"}},
        "/missing": {"get": {"operationId": "missing"}},
        "/slow": {"get": {"operationId": "slow"}, "post": {"operationId": "slow_add"}},
    },
}


class OpenApi(Rest):
    def declare(self, reach, secret=SECRET):
        auth = {"type": "bearer", "token": secret}
        reach.add_target(
            "peer", protocol="rest", endpoint=f"http://127.0.0.1:{self._port}", auth=auth, openapi=_DOCUMENT
        )


PEERS = [OpenApi]
