"""Runnable graphs on the demo shop, listed in langgraph.json."""
