"""The keys of a tool that is an agent."""

from typing import Any

from pydantic import BaseModel, PositiveFloat, field_validator

from langchain_reach.config.settings import ToolSettings
from langchain_reach.core.model import Model, OneOrMany
from langchain_reach.schemas.validation import schema_problem


class TaskKeys(Model):
    """
    Attributes:
        pass_scopes: The most of its caller's scopes that the agent gets. By default, all of them.
        task_timeout: Seconds after which a pending task is given up.
    """

    pass_scopes: OneOrMany[str] | None = None
    task_timeout: PositiveFloat = 3600


class AgentTool(ToolSettings, TaskKeys):
    """`expects` is a JSON Schema, or a pydantic class, that each reply must fit."""

    expects: dict[str, Any] | None = None

    @field_validator("expects", mode="before")
    @classmethod
    def _as_schema(cls, value: Any) -> Any:
        if isinstance(value, type) and issubclass(value, BaseModel):
            value = value.model_json_schema()
        if value is not None and (problem := schema_problem(value)):
            raise ValueError(problem)
        return value
