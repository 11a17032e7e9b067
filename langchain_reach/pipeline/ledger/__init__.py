"""The durable record that keeps a write from being repeated by accident."""
