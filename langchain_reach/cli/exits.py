"""Exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1  # the command ran, and what it tried or looked for failed
    USAGE = 2  # the command line, the configuration or the surroundings are wrong
    UNKNOWN = 3  # a write may or may not have happened, so a script must not just try again
    NEEDS_PERSON = 4  # an approval or an answer is missing
