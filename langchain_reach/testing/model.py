"""A chat model that follows a script."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, Field, PrivateAttr

from langchain_reach.testing.script import Request, ScriptError, as_chunks, as_message


class ScriptedModel(BaseChatModel):
    """Answers each request with the next entry of a script, and records it in `requests`.

    Args:
        script: A list of entries, or one function that answers every request. An entry is text, an `AIMessage`,
            one or more `tool_call`s, a dict or pydantic model (structured output), an exception to raise, or a
            function from the `Request` to one of these.
        latency: Seconds before each answer.
        max_tools: Refuse a request with more tools, as providers do.
    """

    script: Any = Field(default=(), repr=False, exclude=True)
    latency: float = Field(default=0, ge=0)
    max_tools: int | None = None

    _requests: list[Request] = PrivateAttr(default_factory=list)
    _entries: Iterator[Any] = PrivateAttr()
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, script: Sequence[Any] | Callable[[Request], Any] = (), **options: Any) -> None:
        if isinstance(script, str | Mapping | BaseModel):
            raise ScriptError("A script is a list of entries or a function: put a single entry in a list.")
        super().__init__(**options)
        self.script = script if callable(script) else list(script)
        self._entries = iter(() if callable(script) else self.script)

    @property
    def requests(self) -> list[Request]:
        """Every request so far, in order."""
        return self._requests

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice, **kwargs)

    def with_structured_output(
        self, schema: dict[str, Any] | type, *, include_raw: bool = False, **kwargs: Any
    ) -> Runnable[LanguageModelInput, Any]:
        """Every `method` works alike: the schema is bound as a tool, and an entry of JSON text also answers it."""
        untitled = isinstance(schema, dict) and not schema.keys() & {"title", "name", "function"}
        tool = convert_to_openai_tool(
            {"title": "Output", **schema} if isinstance(schema, dict) and untitled else schema
        )
        name = tool["function"]["name"]

        def parse(message: AIMessage) -> Any:
            try:
                parsed = _parse(message, schema)
            except OutputParserException as error:
                if not include_raw:
                    raise
                return {"raw": message, "parsed": None, "parsing_error": error}
            return {"raw": message, "parsed": parsed, "parsing_error": None} if include_raw else parsed

        return self.bind_tools([tool], tool_choice=name, output=name) | RunnableLambda(parse)

    def _answer(self, messages: list[BaseMessage], options: Mapping[str, Any]) -> AIMessage:
        tools = list(options.get("tools") or ())
        request = Request(list(messages), tools, options.get("tool_choice"), options.get("output"))
        with self._lock:
            self._requests.append(request)
            if self.max_tools is not None and len(tools) > self.max_tools:
                raise ScriptError(f"The request has {len(tools)} tools, and this model takes {self.max_tools}.")
            try:
                entry = self.script if callable(self.script) else next(self._entries)
            except StopIteration:
                last = f" Its last message is {messages[-1].type}: {messages[-1].text[:200]!r}" if messages else ""
                raise ScriptError(
                    f"The script ran out: it has {len(self.script)} entries, "
                    f"and this is request {len(self._requests)}.{last}"
                ) from None
        message = as_message(entry(request) if callable(entry) and not isinstance(entry, type) else entry, request)
        if message.usage_metadata is None:
            read, written = count_tokens_approximately(messages, tools=tools), count_tokens_approximately([message])
            message.usage_metadata = UsageMetadata(
                input_tokens=read, output_tokens=written, total_tokens=read + written
            )
        message.response_metadata.setdefault("model_name", self._llm_type)
        return message

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        time.sleep(self.latency)
        return ChatResult(generations=[ChatGeneration(message=self._answer(messages, kwargs))])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        await asyncio.sleep(self.latency)
        return ChatResult(generations=[ChatGeneration(message=self._answer(messages, kwargs))])

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        time.sleep(self.latency)
        for chunk in as_chunks(self._answer(messages, kwargs)):
            yield ChatGenerationChunk(message=chunk)

    async def _astream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        await asyncio.sleep(self.latency)
        for chunk in as_chunks(self._answer(messages, kwargs)):
            yield ChatGenerationChunk(message=chunk)


def _parse(message: AIMessage, schema: dict[str, Any] | type) -> Any:
    try:
        data = message.tool_calls[0]["args"] if message.tool_calls else json.loads(message.text)
        return schema.model_validate(data) if isinstance(schema, type) and issubclass(schema, BaseModel) else data
    except ValueError as error:
        raise OutputParserException(f"The answer does not fit the schema: {error}", llm_output=message.text) from error
