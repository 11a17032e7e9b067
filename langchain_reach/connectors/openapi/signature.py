"""The arguments of one operation, gathered from its parameters and its body."""

from langchain_reach.connectors.openapi.document import Node
from langchain_reach.connectors.openapi.parameters import Supplied


class Signature:
    """
    Attributes:
        rules: Keywords for the root of the schema, beside its properties.
        uses: The definitions that the arguments name.
        twins: For each argument that had to be renamed, the name that it shares with another.
    """

    def __init__(self, supplied: Supplied) -> None:
        self.supplied = supplied
        self.properties: Node = {}
        self.required: list[str] = []
        self.rules: Node = {}
        self.uses: set[str] = set()
        self.twins: dict[str, str] = {}

    def add(self, place: str, name: str, schema: Node, required: bool, description: str = "") -> str:
        """Add an argument and return its name, which starts with its place if the plain one is taken."""
        argument = name
        while argument in self.properties or argument in self.twins:
            argument = f"{place}_{argument}"
        if argument != name:
            self.twins[argument] = name
            if name in self.supplied.bound:
                return argument
        self.properties[argument] = {**schema, "description": description} if description else schema
        if required:
            self.required.append(argument)
        return argument

    def schema(self) -> Node:
        required = {"required": self.required} if self.required else {}
        return {"type": "object", "properties": self.properties, **required, **self.rules}
