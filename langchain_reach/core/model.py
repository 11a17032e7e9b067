"""The base of everything that users declare."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

T = TypeVar("T")


class Model(BaseModel):
    """Unknown keys are errors, and errors never quote a value, which could be a secret."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        arbitrary_types_allowed=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def _as_sequence(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple | set | frozenset) else (value,)


OneOrMany = Annotated[tuple[T, ...], BeforeValidator(_as_sequence)]
