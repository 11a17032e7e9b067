"""An existing `BaseTool` as an operation.

Its body is called directly. Through `invoke` it would be traced a second time, with its errors unmasked.
"""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langchain_core.tools.base import get_all_basemodel_annotations
from langchain_core.utils.pydantic import get_fields
from pydantic import BaseModel, PydanticUserError

from langchain_reach.connectors.base import Attempt, Operation
from langchain_reach.connectors.function.binding import Binding, Work, origin_of, own_copy, refusal
from langchain_reach.connectors.function.injection import injected_values, source_of
from langchain_reach.connectors.function.returns import as_reply
from langchain_reach.core.errors import ConfigError
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background

_KEPT = ("return_direct", "response_format", "tags", "metadata", "extras", "callbacks", "verbose")
_STOCK = (BaseTool, StructuredTool, Tool)


def tool_operation(tool: BaseTool, name: str | None) -> Operation:
    try:
        binding = _Tool(tool)
        schema = _schema(tool)
    except PydanticUserError as error:
        cause = str(error).splitlines()[0]
        raise ConfigError(f"The arguments of {tool.name} cannot be described to a model: {cause}") from None
    schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
    if hidden := binding.sources.keys() & schema.get("properties", {}).keys():
        schema["properties"] = {key: value for key, value in schema["properties"].items() if key not in hidden}
        schema["required"] = [key for key in schema.get("required", ()) if key not in hidden]
    fields = {field: getattr(tool, field) for field in _KEPT if getattr(tool, field)}
    injected = frozenset(binding.sources)
    return Operation(name or tool.name, tool.description, schema, detail=binding, injected=injected, tool_fields=fields)


def _schema(tool: BaseTool) -> dict[str, Any]:
    if isinstance(tool, Tool) and tool.args_schema is None:
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    model: Any = tool.tool_call_schema
    if isinstance(model, dict):
        return {"type": "object", **model}
    schema: dict[str, Any] = model.model_json_schema() if issubclass(model, BaseModel) else model.schema()
    return schema


def _overrides(tool: BaseTool, *methods: str) -> bool:
    return any(all(getattr(type(tool), name) is not getattr(stock, name) for stock in _STOCK) for name in methods)


class _Body:
    """A callable inside a tool, and the extra arguments that LangChain would give it."""

    def __init__(self, function: Callable[..., Any], *, is_async: bool, is_method: bool) -> None:
        self.function = function
        self.is_async = is_async
        self.hints: dict[str, Any] = {}
        parameters: Any = {}
        with contextlib.suppress(NameError, TypeError, ValueError):
            parameters = inspect.signature(function).parameters
            self.hints = get_type_hints(getattr(function, "func", function), include_extras=True)
        self.required = {name for name, each in parameters.items() if each.default is each.empty}
        self._config = next((name for name, hint in self.hints.items() if hint is RunnableConfig), None)
        self._manager = is_method and "run_manager" in parameters
        self._callbacks = not is_method and "callbacks" in parameters

    def extras(self, config: RunnableConfig) -> dict[str, Any]:
        extras: dict[str, Any] = {self._config: config} if self._config else {}
        if self._callbacks:
            extras["callbacks"] = config.get("callbacks")
        if self._manager:
            manager = _run_manager(config.get("callbacks"))
            extras["run_manager"] = manager if self.is_async else manager.get_sync()
        return extras


def _run_manager(child: Any) -> AsyncCallbackManagerForToolRun:
    if not isinstance(child, BaseCallbackManager) or child.parent_run_id is None:
        return AsyncCallbackManagerForToolRun.get_noop_manager()
    names = ("handlers", "inheritable_handlers", "tags", "inheritable_tags", "metadata", "inheritable_metadata")
    return AsyncCallbackManagerForToolRun(run_id=child.parent_run_id, **{name: getattr(child, name) for name in names})


class _Tool(Binding):
    def __init__(self, tool: BaseTool) -> None:
        self._tool = tool
        self._whole = _overrides(tool, "invoke", "ainvoke", "run", "arun")  # its own entry point must not be skipped
        if isinstance(tool, StructuredTool | Tool) and not _overrides(tool, "_run", "_arun"):
            found = [(tool.func, False, False), (tool.coroutine, True, False)]
        else:
            found = [(tool._run, False, True), (tool._arun if _overrides(tool, "_arun") else None, True, True)]
        self._bodies = [_Body(body, is_async=is_async, is_method=method) for body, is_async, method in found if body]
        if not self._bodies:
            raise ConfigError(f"The tool {tool.name} has neither a function nor a coroutine.")
        self._is_subclass = found[0][2]
        self.origin = origin_of(tool if self._is_subclass else self._bodies[0].function)
        self.source = self._bodies[0].function

        hints = {name: hint for name, hint in self._bodies[0].hints.items() if hint is not RunnableConfig}
        required = set(self._bodies[0].required)
        if isinstance(tool.args_schema, type):
            hints |= {n: h for n, h in get_all_basemodel_annotations(tool.args_schema).items() if source_of(h)}
            fields: Any = get_fields(tool.args_schema)
            required |= {name for name in hints if name in fields and _is_required(fields[name])}
        self.sources = {
            name: source for name, hint in hints.items() if name != "return" and (source := source_of(hint))
        }
        self._required = frozenset(required)
        model = tool.args_schema
        is_stock = not _overrides(tool, "_parse_input", "_to_args_and_kwargs") and not isinstance(tool, Tool)
        self._model = model if is_stock and isinstance(model, type) and issubclass(model, BaseModel) else None

    def prepare(self, attempt: Attempt) -> Work:
        config = attempt.call.config
        injected = injected_values(self.sources, self._required, attempt)
        values = {**own_copy(attempt.args), **injected}
        call_id = attempt.call.call_id or attempt.call.span_id
        if self._whole:
            call = {"type": "tool_call", "name": self._tool.name, "args": values, "id": call_id}
            is_async = _overrides(self._tool, "ainvoke", "arun")
            entry: Any = self._tool.ainvoke if is_async else self._tool.invoke
            return partial(entry, call, {**config, "callbacks": []}), is_async
        try:
            args, keywords = self._parse(values, call_id)
        except ValueError as error:
            if hasattr(error, "errors"):  # either version of pydantic
                raise refusal(error) from None
            raise
        if not args:
            keywords |= {name: value for name, value in injected.items() if name in self._bodies[0].hints}
        # A sync caller gets the sync body, as from LangChain. A subclass's may only say that there is none.
        body = self._bodies[0 if background.is_current() and not self._is_subclass else -1]
        return partial(body.function, *args, **{**keywords, **body.extras(config)}), body.is_async

    def _parse(self, values: dict[str, Any], call_id: str) -> tuple[tuple[str, ...], dict[str, Any]]:
        """What LangChain's own parsing gives, without the look at every annotation that it takes on each call."""
        if self._model is None:
            return self._tool._to_args_and_kwargs(values, call_id)
        parsed = self._model.model_validate(values)
        filler = {"args", "kwargs"} - parsed.model_fields_set  # the fields that stand for *args and **kwargs
        return (), {name: value for name, value in parsed if name not in filler}

    def reply(self, attempt: Attempt, value: Any) -> Reply:
        artifact = None
        if self._tool.response_format == "content_and_artifact" and not self._whole:
            if not isinstance(value, tuple) or len(value) != 2:
                raise TypeError(f"a content_and_artifact tool must return a pair, not {type(value).__name__}")
            value, artifact = value
        return as_reply(value, attempt.call.call_id, artifact)

    def explain(self, error: Exception) -> str | None:
        handler = self._tool.handle_tool_error
        if isinstance(error, ToolException) and callable(handler):
            return str(handler(error))
        return handler if isinstance(error, ToolException) and isinstance(handler, str) else None


def _is_required(field: Any) -> bool:
    return bool(field.is_required() if hasattr(field, "is_required") else field.required)
