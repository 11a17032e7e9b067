"""Threads and event loops: what lets one async pipeline serve every kind of caller."""
