import asyncio

from langchain_reach import Reach, ToolFailure
from tests.support.peers import SECRET, TEXT, Peer
from tests.support.serving import Served


class Remote(Peer):
    read = ("echo", {"text": TEXT})
    write = ("add", {})
    refused = ("missing", {})
    slow_read = ("slow", {})
    slow_write = ("slow_add", {})
    has_credentials = True

    def __init__(self):
        self._served, self._port, self._effects = None, 0, 0

    def declare(self, reach, secret=SECRET):
        auth = {"type": "bearer", "token": secret}
        # With retries, a late answer is fetched by sending the key again, and the write is no longer unknown.
        tools = {"slow_add": {"retries": 0}}
        reach.add_target("peer", protocol="remote", endpoint=self._served.url, auth=auth, tools=tools)

    def effects(self):
        return self._effects

    def start(self):
        if self._served is None:
            self._served = Served(self._reach(), port=self._port, tokens={"token": SECRET, "caller": "ann"})
            self._port = self._served.port

    def stop(self):
        if self._served:
            self._served.stop()
            self._served = None

    def _reach(self):
        def echo(text: str):
            return text

        def missing():
            raise ToolFailure("rejected", "no such thing")

        async def slow():
            await asyncio.sleep(2)

        def add():
            self._effects += 1

        async def slow_add():
            add()
            await asyncio.sleep(3)

        reach = Reach(store="memory://")
        reach.add([echo, missing, slow], effect="read")
        reach.add([add, slow_add], effect="write")
        return reach


PEERS = [Remote]
