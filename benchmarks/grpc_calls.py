"""gRPC calls beside grpcio's blocking client, which also turns JSON data into a message and back."""

import asyncio
import subprocess
import sys

import grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message_factory import GetMessageClass

from benchmarks.beside import compare, on_both_stores
from tests.support.grpc_server import shop_pool

SERVER = """
import sys
from tests.support.grpc_server import GrpcServer
with GrpcServer() as server:
    print(server.address, flush=True)
    sys.stdin.read()
"""
ROWS = [{"text": f"part {number}", "cents": number} for number in range(500)]
CASES = [
    ("read", "Get", {"text": "hello"}, 20),
    ("write", "Add", {"text": "hello"}, 20),
    ("stream of 50", "List", {"count": 50}, 5),
    ("500 rows each way", "Echo", {"parts": ROWS}, 2),
]


def bare(channel, method, args):
    kind = GetMessageClass(method.input_type)
    make = channel.unary_stream if method.server_streaming else channel.unary_unary
    stub = make(f"/shop.v1.Shop/{method.name}", kind.SerializeToString, kind.FromString)

    async def call():
        answer = stub(ParseDict(args, kind()), timeout=30)
        messages = answer if method.server_streaming else [answer]
        return [MessageToDict(message, always_print_fields_with_no_presence=True) for message in messages]

    return call


async def main(address):
    methods = shop_pool().FindServiceByName("shop.v1.Shop").methods_by_name
    with grpc.insecure_channel(address) as channel:
        async with on_both_stores(lambda _: {"protocol": "grpc", "endpoint": address}) as reaches:
            for title, name, args, calls in CASES:
                await compare(f"gRPC {title}", bare(channel, methods[name], args), reaches, name, args, calls)


if __name__ == "__main__":
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        asyncio.run(main(server.stdout.readline().decode().strip()))
