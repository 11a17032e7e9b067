"""SQL: declared statements and free queries on SQLite, PostgreSQL and MySQL."""

from langchain_reach.connectors.sql.connector import SqlConnector

__all__ = ["SqlConnector"]
