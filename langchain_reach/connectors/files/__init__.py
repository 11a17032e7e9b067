"""`protocol: files`: list, read and query the files in a folder or under an S3 prefix."""

from langchain_reach.connectors.files.connector import FilesConnector

__all__ = ["FilesConnector"]
