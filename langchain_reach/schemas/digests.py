"""Short, stable names for values."""

import hashlib
from typing import Any

from langchain_reach.schemas.encoding import canonical


def digest(*parts: Any) -> str:
    """Equal for equal data, in every process and release: stored ledger entries are found by it."""
    return hashlib.sha256(canonical(list(parts)).encode("utf-8", "surrogatepass")).hexdigest()[:32]
