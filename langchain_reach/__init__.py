"""The layer between LangChain agents and the systems they act on."""
