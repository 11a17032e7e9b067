"""Publishing and receiving one message, beside aiomqtt on mosquitto and confluent-kafka on its mock cluster."""

import asyncio
import json
import socket

import aiomqtt
from confluent_kafka import Consumer, Producer

from benchmarks.beside import CALLS, ROUNDS, compare, on_both_stores, pipeline_alone
from tests.support.brokers import MockKafka, Mosquitto

ORDER = {"order_id": "7", "cents": 1250}
BACKLOG = [json.dumps(ORDER)] * (2 * CALLS * (ROUNDS + 1))


def target(broker, outgoing, incoming):
    put = {"publish": outgoing, "args": {"order_id": "string", "cents": "integer"}}
    take = {"receive": incoming, "max_messages": 1}
    return lambda group: {**broker.target(), "tools": {"put": put, "take": {**take, "group": group}}}


async def measure(name, broker, publish, receive, outgoing, incoming):
    async with on_both_stores(target(broker, outgoing, incoming)) as reaches:
        await compare(f"{name} publish", publish, reaches, "put", ORDER)
        await asyncio.gather(*(reach.acall("take", {}) for reach in reaches.values()))
        broker.feed(incoming, *BACKLOG)
        await compare(f"{name} receive", receive, reaches, "take", {}, check=lambda batch: batch["messages"])


async def mqtt():
    options = {"username": "shop", "password": "secret", "protocol": aiomqtt.ProtocolVersion.V5}
    no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    with Mosquitto("secret") as broker:
        async with aiomqtt.Client("127.0.0.1", broker.port, socket_options=no_delay, **options) as client:
            await client.subscribe("t/in", qos=1)

            async def publish():
                await client.publish("t/out", json.dumps(ORDER), qos=1)

            async def receive():
                json.loads((await anext(client.messages)).payload)

            await measure("MQTT", broker, publish, receive, "t/out", "t/in")


async def kafka():
    with MockKafka() as broker:
        outgoing, incoming = broker.topic("out"), broker.topic("in")
        shared = {"bootstrap.servers": broker.address, "socket.nagle.disable": True}
        producer = Producer({**shared, "linger.ms": 0, "acks": "all"})
        consumer = Consumer({**shared, "group.id": "bare", "auto.offset.reset": "earliest"})
        consumer.subscribe([incoming])

        async def publish():
            producer.produce(outgoing, json.dumps(ORDER))
            assert producer.flush(10) == 0

        async def receive():
            json.loads(consumer.poll(10).value())

        await measure("Kafka", broker, publish, receive, outgoing, incoming)
        consumer.close()
        producer.close()


if __name__ == "__main__":
    asyncio.run(pipeline_alone())
    asyncio.run(mqtt())
    asyncio.run(kafka())
