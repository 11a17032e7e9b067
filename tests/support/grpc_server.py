"""A real gRPC server for shop.proto, on loopback. A request says how it is to be answered."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import grpc_tools
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2
from grpc_tools import protoc


def compile_shop(path, *flags):
    includes = [f"-I{Path(__file__).parent}", f"-I{Path(grpc_tools.__file__).parent / '_proto'}"]
    assert protoc.main(["protoc", *includes, f"--descriptor_set_out={path}", *flags, "shop.proto"]) == 0
    return path


def shop_pool():
    pool = descriptor_pool.DescriptorPool()
    with tempfile.TemporaryDirectory() as folder:
        data = compile_shop(Path(folder, "set"), "--include_imports").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
        pool.Add(file)
    return pool


class GrpcServer:
    """`seen` has each call's method, request, metadata and seconds left."""

    def __init__(self, authorization=None, reflects="v1", credentials=None, with_health=True):
        self.authorization, self._reflects, self._credentials = authorization, reflects, credentials
        self.health = health.HealthServicer() if with_health else None
        self.pool, self.seen, self.port, self._server = shop_pool(), [], 0, None

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def start(self):
        if self._server:
            return self
        self._server = server = grpc.server(ThreadPoolExecutor(40), options=[("grpc.max_receive_message_length", 5**8)])
        services = [self.pool.FindServiceByName(f"shop.v1.{name}") for name in ("Shop", "Stock")]
        for service in services:
            self._add(service.full_name, {method.name: self._handler(method) for method in service.methods})
        if self._reflects:
            servicer = reflection.ReflectionServicer([each.full_name for each in services], self.pool)
            handler = grpc.stream_stream_rpc_method_handler(
                servicer.ServerReflectionInfo,
                reflection_pb2.ServerReflectionRequest.FromString,
                reflection_pb2.ServerReflectionResponse.SerializeToString,
            )
            self._add(f"grpc.reflection.{self._reflects}.ServerReflection", {"ServerReflectionInfo": handler})
        if self.health:
            health_pb2_grpc.add_HealthServicer_to_server(self.health, server)
        if self._credentials:
            self.port = server.add_secure_port(self.address, self._credentials)
        else:
            self.port = server.add_insecure_port(self.address)
        server.start()
        return self

    def stop(self):
        if server := self._server:
            self._server = None
            server.stop(None).wait()
            time.sleep(0.05)  # for clients to notice

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _add(self, service, handlers):
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    def _handler(self, method):
        def begin(request, context):
            metadata = dict(context.invocation_metadata())
            if self.authorization and metadata.get("authorization") != self.authorization:
                context.abort(grpc.StatusCode.UNAUTHENTICATED, f"not known: {metadata.get('authorization')}")
            self.seen.append((method.name, request, metadata, context.time_remaining()))

        def unary(request, context):
            begin(request, context)
            if method.name == "Double":
                request.value *= 2
            return _follow(request, context) if method.input_type.name == "Script" else request

        def stream(request, context):
            begin(request, context)
            yield from (type(request)(count=number, text="x" * request.size) for number in range(request.count))
            _follow(request, context)

        kind = message_factory.GetMessageClass(method.input_type)
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(stream, kind.FromString, kind.SerializeToString)
        return grpc.unary_unary_rpc_method_handler(unary, kind.FromString, kind.SerializeToString)


def _follow(script, context):
    wake = time.monotonic() + script.sleep
    while time.monotonic() < wake and context.is_active():
        time.sleep(0.01)
    if script.status:
        context.set_trailing_metadata([("grpc-retry-pushback-ms", "10")])
        context.abort(grpc.StatusCode[script.status], script.text or "as asked")
    return type(script)(text="x" * script.size) if script.size else script
