"""What a configuration may give as the name of a file or folder."""

import os


def can_be_path(name: str) -> bool:
    """False for text that no file system takes: a NUL, or half a surrogate pair."""
    try:
        return b"\0" not in os.fsencode(name)
    except UnicodeEncodeError:
        return False
