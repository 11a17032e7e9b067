"""Real brokers on loopback, each with a client of its own to feed it and to see what it got."""

import ctypes
import getpass
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs
from tests.support.mcp import until
from tests.support.servers import free_port


class Mosquitto:
    """The user `shop` may use the topics under `t/`. `more` are further lines of its configuration."""

    def __init__(self, password, more=""):
        self._programs = needs.program("mosquitto_passwd"), needs.program("mosquitto", "/usr/sbin")
        self._password, self._more, self._process = password, more, None
        self._folder = tempfile.TemporaryDirectory(prefix="mosquitto-")
        self.port, self._seen = free_port(), []

    def target(self, password=None):
        auth = {"username": "shop", "password": password or self._password}
        return {"protocol": "mqtt", "endpoint": f"127.0.0.1:{self.port}", "auth": auth}

    def topic(self, *levels):
        return "/".join(("t", *levels))

    def start(self):
        if self._process:
            return self
        folder = Path(self._folder.name)
        maker, broker = self._programs
        subprocess.run([maker, "-c", "-b", folder / "users", "shop", self._password], check=True)
        (folder / "rights").write_text("user shop\ntopic readwrite t/#\n")
        (folder / "conf").write_text(
            f"user {getpass.getuser()}\npassword_file {folder}/users\nacl_file {folder}/rights\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\nmax_packet_size 200000\nset_tcp_nodelay true\n"
            f"max_queued_messages 100000\nlistener {self.port} 127.0.0.1\n{self._more}\n"
        )
        self._process = subprocess.Popen([broker, "-c", folder / "conf"])
        until(self._listens)
        self._watch()
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _watch(self):
        from paho.mqtt.client import CallbackAPIVersion, Client

        subscribed = []
        self.client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.username_pw_set("shop", self._password)
        client.on_message = lambda _client, _data, message: self._seen.append(message)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", self.port)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe("t/#")
        client.loop_start()
        until(lambda: subscribed)

    def stop(self, crash=False):
        """Unless it crashes, it saves its sessions."""
        if process := self._process:
            self._process = None
            process.send_signal(signal.SIGKILL if crash else signal.SIGTERM)
            process.wait()
            self.client.loop_stop()
            self.client._reset_sockets()
            time.sleep(0.05)  # for clients to notice

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(crash=True)
        self._folder.cleanup()

    @contextmanager
    def silent(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            if self._process:
                self._process.send_signal(signal.SIGCONT)

    def feed(self, topic, *payloads, qos=1, retain=False):
        for sending in [self.client.publish(topic, payload, qos, retain) for payload in payloads]:
            sending.wait_for_publish(10)

    def got(self, topic):
        mark = os.urandom(8).hex().encode()
        self.feed("t/mark", mark)
        until(lambda: any(message.payload == mark for message in self._seen[-50:]))
        return [message.payload for message in self._seen if message.topic == topic]


class MockKafka:
    """librdkafka's mock cluster. Its switches have no Python binding, so they are called in the loaded library."""

    # The mock makes a group's next member wait for the session timeout, less a second.
    OPTIONS = (("session.timeout.ms", 1200), ("heartbeat.interval.ms", 200), ("fetch.wait.max.ms", 10))

    def __init__(self):
        import confluent_kafka

        home = Path(confluent_kafka.__file__).parent
        files = [*home.parent.glob("confluent_kafka.libs/librdkafka*"), *home.glob(".dylibs/librdkafka*")]
        self._library = ctypes.CDLL(files[0] if files else needs.missing("confluent-kafka has no librdkafka beside it"))
        settings, error = self._pointer("conf_new"), ctypes.create_string_buffer(200)
        self._library.rd_kafka_conf_set(settings, b"log_level", b"0", error, ctypes.c_size_t(200))
        self._owner = self._pointer("new", 0, settings, error, ctypes.c_size_t(200))
        self._cluster = self._pointer("mock_cluster_new", self._owner, 1)
        self.address = ctypes.string_at(self._pointer("mock_cluster_bootstraps", self._cluster)).decode()
        self.control("group_initial_rebalance_delay_ms", 0)
        self._settings = {"bootstrap.servers": self.address, "log_level": 0, "socket.nagle.disable": True}

    def _pointer(self, name, *args):
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*args))

    def control(self, name, *args):
        getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *args)

    def target(self):
        return {"protocol": "kafka", "endpoint": self.address, "options": dict(self.OPTIONS)}

    def topic(self, *levels):
        name = ".".join(levels)
        if "{" not in name:
            self.control("topic_create", name.encode(), 1, 1)
        return name

    def start(self):
        self.control("broker_set_up", 1)
        return self

    def stop(self):
        self.control("broker_set_down", 1)
        time.sleep(0.3)  # for clients to notice

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.control("cluster_destroy")
        self._library.rd_kafka_destroy(self._owner)

    @contextmanager
    def silent(self):
        self.control("broker_set_rtt", 1, 2000)
        try:
            yield
        finally:
            self.control("broker_set_rtt", 1, 0)

    def refuse_next_message(self, code):
        self.refuse_next(0, code)

    def refuse_next(self, api_key, code):
        self.control("push_request_errors_array", api_key, ctypes.c_size_t(1), (ctypes.c_int * 1)(code))

    def feed(self, topic, *payloads, **more):
        from confluent_kafka import Producer

        producer = Producer(self._settings)
        producer.list_topics(topic, 10)
        for payload in payloads:
            producer.produce(topic, payload, **more)
        assert producer.flush(10) == 0

    def records(self, topic):
        from confluent_kafka import Consumer, TopicPartition

        consumer = Consumer({**self._settings, "group.id": "look", "enable.auto.commit": False, "fetch.wait.max.ms": 5})
        try:
            _, count = consumer.get_watermark_offsets(TopicPartition(topic, 0), 10)
            consumer.assign([TopicPartition(topic, 0, 0)])
            return consumer.consume(count, 10) if count else []
        finally:
            consumer.close()

    def got(self, topic):
        return [record.value() for record in self.records(topic)]
