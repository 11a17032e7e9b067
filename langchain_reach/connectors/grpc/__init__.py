"""gRPC: one tool for each unary or server-streaming method, found by reflection or in a descriptor set."""

from langchain_reach.connectors.grpc.connector import GrpcConnector

__all__ = ["GrpcConnector"]
