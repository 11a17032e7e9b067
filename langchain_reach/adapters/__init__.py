"""The ways into the pipeline from LangChain and LangGraph."""
