"""MQTT: tools that publish to a topic or receive from one."""

from langchain_reach.connectors.mqtt.connector import MqttConnector

__all__ = ["MqttConnector"]
