"""What is kept of every call: statistics, events, the audit log and spans."""
