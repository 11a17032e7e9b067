"""An agent served by the A2A SDK on loopback. It acts on the skill that a task names, and notes what it saw."""

import asyncio
import os
import socket
import threading
import time
from unittest.mock import patch

import uvicorn
from a2a import types
from a2a.helpers.proto_helpers import new_data_part, new_task_from_user_message, new_text_message
from google.protobuf.json_format import MessageToDict
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse

# Where OpenTelemetry is installed, the server warns as it is imported unless its old tracing is off.
with patch.dict(os.environ, OTEL_INSTRUMENTATION_A2A_SDK_ENABLED="false"):
    from a2a.server.agent_execution import AgentExecutor
    from a2a.server.request_handlers import DefaultRequestHandler
    from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
    from a2a.server.tasks import InMemoryTaskStore, TaskUpdater

SKILLS = ("echo", "say", "add", "refuse", "fail", "slow", "slow_add", "slow_say", "slow_refuse", "book", "count", "own")


class A2aServer(AgentExecutor):
    """`slow_*` skills take `seconds`, or end at `release()`. `own` awaits `self.own(context)` for its text."""

    def __init__(self, token=None, version="1.0", seconds=5, tls=None):
        self.token, self.version, self.seconds, self._tls = token, version, seconds, tls or {}
        self.messages, self.cancelled, self.effects, self.own = [], [], 0, None
        self.port, self.overloaded, self._thread, self._released = 0, False, None, False

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    def release(self):
        self._released = True

    async def execute(self, context, queue):
        message = MessageToDict(context.message)
        self.messages.append(message)
        skill = message.get("metadata", {}).get("reach", {}).get("intent", message["parts"][0]["text"])
        text = message["parts"][0]["text"]
        self.effects += skill.endswith("add")
        if skill.endswith("say"):
            await self._work(skill)
            return await queue.enqueue_event(new_text_message(text))
        if context.current_task is None:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)
        await task.start_work()
        await self._work(skill)
        if skill.endswith("refuse"):
            return await task.reject(new_text_message("Not my job."))
        if skill == "fail":
            return await task.failed(new_text_message("Out of paper."))
        if skill == "book" and context.current_task is None:
            return await task.requires_input(new_text_message("Which day?"))
        text = await self.own(context) if skill == "own" else text
        await task.add_artifact(
            [new_data_part({"words": len(text.split())}) if skill == "count" else types.Part(text=text)]
        )
        return await task.complete()

    async def cancel(self, context, queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()

    async def _work(self, skill):
        end = time.monotonic() + self.seconds
        while skill.startswith("slow") and time.monotonic() < end and not self._released:
            await asyncio.sleep(0.01)

    def card(self):
        return types.AgentCard(
            name="Clerk",
            description="Does what it is told.",
            version="1",
            capabilities=types.AgentCapabilities(),
            default_input_modes=["text/plain", "application/json"],
            default_output_modes=["text/plain"],
            supported_interfaces=[
                types.AgentInterface(url=f"{self.url}/rpc", protocol_binding="JSONRPC", protocol_version=self.version)
            ],
            skills=[types.AgentSkill(id=name, name=name, description=f"Can {name}.", tags=["test"]) for name in SKILLS],
        )

    def _app(self):
        handler = DefaultRequestHandler(self, InMemoryTaskStore(), self.card())
        rpc = create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=self.version != "1.0")
        app = Starlette(routes=[*create_agent_card_routes(self.card()), *rpc])

        async def guarded(scope, receive, send):
            given = dict(scope["headers"]).get(b"authorization", b"").decode()
            if self.token and scope["method"] == "POST" and given != f"Bearer {self.token}":
                return await PlainTextResponse(f"not {given}", 401)(scope, receive, send)
            return await (PlainTextResponse("busy", 503) if self.overloaded else app)(scope, receive, send)

        return guarded

    def start(self):
        if self._thread is None:
            listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(("127.0.0.1", self.port))
            listener.listen(128)
            self.port, self._stopping = listener.getsockname()[1], threading.Event()
            self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listener)), daemon=True)
            self._thread.start()
        return self

    async def _serve(self, listener):
        config = uvicorn.Config(self._app(), log_config=None, lifespan="off", ws="none", **self._tls)
        config.load()
        server = uvicorn.Server(config)
        server.lifespan = config.lifespan_class(config)
        await server.startup([listener])
        await asyncio.to_thread(self._stopping.wait)
        server.servers[0].close()
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)

    def stop(self):
        """Drop every connection and forget every task, as in a crash."""
        if self._thread:
            self._stopping.set()
            self._thread.join(10)
            self._thread = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
