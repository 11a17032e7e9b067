"""From declarations to tools."""
