"""SOAP 1.1 and 1.2: a tool for each operation of a WSDL."""

from langchain_reach.connectors.soap.connector import SoapConnector

__all__ = ["SoapConnector"]
