"""The keys of an SQL target and its tools."""

from pydantic import Field, PositiveInt

from langchain_reach.config.settings import TargetSettings, ToolSettings


class SqlTool(ToolSettings):
    sql: str | None = None
    max_rows: PositiveInt | None = None


class SqlSettings(TargetSettings):
    query: bool = False
    max_rows: PositiveInt = 10_000
    tools: dict[str, SqlTool] = Field(default_factory=dict)
