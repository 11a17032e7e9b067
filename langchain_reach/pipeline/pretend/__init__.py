"""Running without the real system: the file of recorded calls, and targets that are never contacted."""
