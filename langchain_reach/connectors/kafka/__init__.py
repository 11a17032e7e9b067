"""Kafka: tools that publish to a topic or receive from one."""

from langchain_reach.connectors.kafka.connector import KafkaConnector

__all__ = ["KafkaConnector"]
