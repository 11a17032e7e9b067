"""Asking a role's model for text or for JSON."""

import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.constants import TAG_NOSTREAM

from langchain_reach.adapters.history import is_cut_off
from langchain_reach.core.errors import ConfigError, ReachError
from langchain_reach.runtime import background
from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.loose_json import parse_arguments

Method = Literal["auto", "json_schema", "function_calling"]

_CUT_OFF = "Your reply was cut off before its end. Write a shorter one."
_UNFINISHED = {"LengthFinishReasonError", "ContentFilterFinishReasonError"}


class Unreadable(ReachError):
    """A model's reply cannot be used. `prose` is what it said, if that was whole and only not JSON."""

    def __init__(self, reason: str, prose: str = "") -> None:
        super().__init__(reason)
        self.prose = prose


def chat_model(model: Any) -> BaseChatModel:
    if isinstance(model, str):
        from langchain_openai import ChatOpenAI
        from openai import OpenAIError

        try:
            made = ChatOpenAI(model=model, require_finish_signal=True)
        except OpenAIError as error:
            raise ConfigError(f"The model name {model!r} means ChatOpenAI, which says: {error}") from None
        # A plan gains nothing from chance. Some of OpenAI's models refuse a temperature, so a new one gets none.
        takes_temperature = (
            made.profile.get("temperature") if made.profile else made.root_client.base_url.host != "api.openai.com"
        )
        return made.model_copy(update={"temperature": 0.0}) if takes_temperature else made
    if not hasattr(model, "with_structured_output"):
        raise ConfigError(f"The team takes a chat model or a model's name, not a {type(model).__name__}.")
    return model  # type: ignore[no-any-return]


def decodes_by_schema(model: Any) -> bool:
    """Ollama and other servers of OpenAI's protocol decode by any schema, and keep it out of the prompt.

    Hosted models, which have a profile, enforce only narrow schemas and bill for them, so they get a short tool.
    """
    openai = sys.modules.get("langchain_openai.chat_models.base")
    if openai and isinstance(model, openai.BaseChatOpenAI):
        return not (model.profile or {}).get("tool_calling")
    return type(model).__name__ == "ChatOllama"


class Voice:
    """One role's model, with the user's instructions for it."""

    def __init__(self, model: BaseChatModel, instructions: str, method: Method) -> None:
        self._model = model
        self.instructions = instructions
        self._may_switch = method == "auto"
        self.constrained = decodes_by_schema(model) if method == "auto" else method == "json_schema"

    async def text(self, messages: Sequence[BaseMessage], config: RunnableConfig) -> str:
        return str(_whole(await _invoke(self._model, messages, config)).text).strip()

    async def data(
        self, messages: Sequence[BaseMessage], schema: Callable[[bool], dict[str, Any]], config: RunnableConfig
    ) -> dict[str, Any]:
        """`schema` is told whether decoding will be constrained by it."""
        constrained = self.constrained
        try:
            return await self._data(messages, schema(constrained), constrained, config)
        except Exception as error:
            if not (constrained and self._may_switch and getattr(error, "status_code", None) in (400, 422)):
                raise
        data = await self._data(messages, schema(False), False, config)
        self.constrained = False  # this server has tool calling only
        return data

    async def _data(
        self, messages: Sequence[BaseMessage], schema: dict[str, Any], constrained: bool, config: RunnableConfig
    ) -> dict[str, Any]:
        method = "json_schema" if constrained else "function_calling"
        model = self._model.with_structured_output(schema, method=method, include_raw=True)
        # LangChain's parsers complete JSON that was cut off, so the reply is read here.
        reply = _whole((await _invoke(model, messages, config))["raw"])
        if len(reply.tool_calls) + len(reply.invalid_tool_calls) > 1:
            raise Unreadable(f"Make one call to {schema['title']}, with everything in it.")
        if reply.tool_calls and reply.tool_calls[0]["name"] != schema["title"]:
            raise Unreadable(f"Call only {schema['title']}.")
        if reply.tool_calls:
            return dict(_saveable(reply.tool_calls[0]["args"]))
        text = (reply.invalid_tool_calls[0]["args"] or "{") if reply.invalid_tool_calls else str(reply.text)
        try:
            return dict(_saveable(parse_arguments(text)[0]))
        except ValueError as error:
            raise Unreadable(f"Reply with one JSON object: {error}", "" if "{" in text else text.strip()) from None


async def _invoke(model: Runnable[Any, Any], messages: Sequence[BaseMessage], config: RunnableConfig) -> Any:
    # What a model writes has not been reviewed, so it stays out of the stream of messages.
    quiet = merge_configs(config, {"tags": [TAG_NOSTREAM]})
    try:
        if background.is_current():  # a model's async client belongs to the application's own loop
            return await in_thread(model.invoke, list(messages), quiet)
        return await model.ainvoke(list(messages), quiet)
    except Exception as error:
        if type(error).__name__ in _UNFINISHED:
            raise Unreadable(_CUT_OFF) from None
        raise


def _saveable(data: Any) -> Any:
    """LangGraph's serializer takes no integer of over 64 bits, but takes it as a Decimal."""
    if isinstance(data, dict):
        return {key: _saveable(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_saveable(value) for value in data]
    return Decimal(data) if isinstance(data, int) and data.bit_length() > 63 else data


def _whole(reply: AIMessage) -> AIMessage:
    if is_cut_off(reply):
        raise Unreadable(_CUT_OFF)
    return reply
