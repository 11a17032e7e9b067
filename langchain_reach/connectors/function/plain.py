"""A plain function as an operation. Any parameter name will do, also those that LangChain keeps for itself."""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo

from langchain_reach.connectors.base import Attempt, Operation
from langchain_reach.connectors.function.binding import Binding, Work, is_async, origin_of, own_copy, refusal
from langchain_reach.connectors.function.injection import injected_values, source_of
from langchain_reach.core.errors import ConfigError


def function_operation(function: Callable[..., Any], name: str | None) -> Operation:
    inner = function.func if isinstance(function, partial) else function
    name = name or getattr(inner, "__name__", type(inner).__name__)
    if name == "<lambda>":
        raise ConfigError("A lambda has no name to call it by. Pass name=.")
    if inspect.isfunction(function) and next(iter(inspect.signature(function).parameters), "") in ("self", "cls"):
        owner = function.__qualname__.rpartition(".")[0]
        if owner and not owner.endswith(">"):
            raise ConfigError(f"{name} is a method with no object. Add it from one: reach.add(my_object.{name}).")
    try:
        hints = get_type_hints(inner if inspect.isroutine(inner) else type(inner).__call__, include_extras=True)
        binding = _Function(function, hints)
        schema = binding.model.model_json_schema()
    except (NameError, ValueError, PydanticUserError) as error:
        cause = str(error).splitlines()[0]
        raise ConfigError(
            f"The parameters of {name} cannot be described to a model: {cause.rstrip('.')}. Give them types that "
            "JSON can hold and that its module can name, or mark them as InjectedToolArg."
        ) from None
    schema.pop("title", None)
    binding.origin, binding.source = origin_of(inner), function
    description = inspect.getdoc(inner) or name.replace("_", " ")
    injected = frozenset(binding.sources)
    return Operation(name, description, schema, None, _output_schema(hints), binding, binding.open, injected)


class _Function(Binding):
    def __init__(self, function: Callable[..., Any], hints: dict[str, Any]) -> None:
        self._function = function
        self._is_async = is_async(function)
        # What a partial has fixed is the application's choice, not the model's.
        fixed = function.keywords if isinstance(function, partial) else {}
        every = [each for each in inspect.signature(function).parameters.values() if each.name not in fixed]
        named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        self.open = any(each.kind is each.VAR_KEYWORD for each in every)
        self.sources = {each.name: source for each in named if (source := source_of(hints.get(each.name)))}
        self._fixed = frozenset(fixed)
        self._required = frozenset(each.name for each in named if each.default is each.empty)
        self._positional = [each for each in named if each.kind is each.POSITIONAL_ONLY]
        # Fields are numbered, since a parameter may be called `schema`, `copy` or `_id`.
        self._fields = {f"p{n}": each for n, each in enumerate(named) if each.name not in self.sources}
        fields: dict[str, Any] = {key: _field(each, hints.get(each.name, Any)) for key, each in self._fields.items()}
        config = ConfigDict(extra="allow" if self.open else "ignore")
        self.model = create_model("Arguments", __config__=config, **fields)

    def prepare(self, attempt: Attempt) -> Work:
        try:
            parsed = self.model.model_validate(own_copy(attempt.args))
        except ValidationError as error:
            raise refusal(error) from None
        values = {name: value for name, value in (parsed.model_extra or {}).items() if name not in self._fixed}
        for key, parameter in self._fields.items():
            if parameter.name in attempt.args or isinstance(parameter.default, FieldInfo):
                values[parameter.name] = getattr(parsed, key)
        if self.sources:
            values |= injected_values(self.sources, self._required, attempt)
        first = [values.pop(each.name, each.default) for each in self._positional]
        return partial(self._function, *first, **values), self._is_async


def _field(parameter: inspect.Parameter, hint: Any) -> Any:
    notes = [each for each in get_args(hint)[1:] if isinstance(each, str)] if get_origin(hint) is Annotated else []
    named = Field(alias=parameter.name, description=notes[0]) if notes else Field(alias=parameter.name)
    default = parameter.default
    if isinstance(default, FieldInfo):
        return Annotated[hint, default, named]
    if default is parameter.empty:
        return Annotated[hint, named]
    if isinstance(default, str | int | float | None):
        return Annotated[hint, named], default
    return Annotated[hint, named], Field(default_factory=lambda: default)  # which the model is not shown


def _output_schema(hints: dict[str, Any]) -> dict[str, Any] | None:
    if hints.get("return") not in (None, type(None), Any, dict, list):
        with contextlib.suppress(PydanticUserError, NameError, TypeError):
            return TypeAdapter(hints["return"]).json_schema(mode="serialization")
    return None
