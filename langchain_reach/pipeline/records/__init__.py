"""What is kept of every call: statistics, the audit log and spans."""
