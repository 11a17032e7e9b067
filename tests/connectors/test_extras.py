"""A target whose extra is not installed."""

import subprocess
import sys

EXTRAS = {
    "soap": "soap",
    "sql": "sql",
    "files": "files",
    "mqtt": "mqtt",
    "kafka": "kafka",
    "grpc": "grpc",
    "agent": "a2a",
}
SCRIPT = """
import sys
absent = "zeep lxml sqlalchemy duckdb boto3 aiomqtt paho confluent_kafka grpc grpc_health a2a"
sys.modules.update(dict.fromkeys(absent.split()))
from langchain_reach import ConfigError, Reach
for protocol in sys.argv[1:]:
    try:
        Reach(store="memory://").add_target("t", protocol=protocol)
    except ConfigError as error:
        print(error)
"""


def test_each_protocol_names_its_install_command():
    said = subprocess.run([sys.executable, "-c", SCRIPT, *EXTRAS], capture_output=True, text=True, check=True).stdout
    commands = [line.rpartition(": ")[2] for line in said.splitlines()]
    assert commands == [f"pip install 'langchain-reach[{extra}]'" for extra in EXTRAS.values()]
