import os

from tests.support.brokers import MockKafka, Mosquitto
from tests.support.peers import SECRET, TEXT, Peer


class _Broker(Peer):
    """A receive stands in for the read. Each declaration has a group of its own, with messages waiting."""

    read = ("take", {})
    write = ("add", {"text": "one"})
    refused = ("add", {"text": "x" * 300_000})
    broker = None

    def tools(self):
        take = {"receive": self.broker.topic("texts"), "group": os.urandom(8).hex(), "max_messages": 1}
        return {"take": take, "add": {"publish": self.broker.topic("effects"), "args": {"text": "string"}}}

    def effects(self):
        return len(self.broker.got(self.broker.topic("effects")))

    def stop(self):
        self.broker.stop()

    def __exit__(self, *_):
        self.broker.__exit__()


class Mqtt(_Broker):
    has_credentials = True

    def start(self):
        self.broker = (self.broker or Mosquitto(SECRET)).start()

    def declare(self, reach, secret=SECRET):
        from langchain_reach import Reach

        tools = self.tools()
        with Reach(store="memory://") as first:  # the broker keeps messages only for a subscription that exists
            first.add_target("peer", **self.broker.target(), tools={"take": {**tools["take"], "wait": 0}})
            first.call("take", {}).unwrap()
        self.broker.feed(self.broker.topic("texts"), *[TEXT] * 40)
        reach.add_target("peer", **self.broker.target(secret), tools=tools)


class Kafka(_Broker):
    def start(self):
        if self.broker is None:
            self.broker = MockKafka()
            self.broker.feed(self.broker.topic("texts"), *[TEXT] * 40)
        self.broker.start()

    def declare(self, reach, secret=SECRET):
        target = self.broker.target()
        target["options"]["message.max.bytes"] = 200_000
        reach.add_target("peer", **target, tools=self.tools())


PEERS = [Mqtt, Kafka]
