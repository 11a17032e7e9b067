"""Names that every model provider accepts, for tools and their arguments."""

import re
from collections import Counter
from collections.abc import Collection
from hashlib import sha256

_LONGEST = 64
_LEGAL = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,63}")
_OTHER = re.compile(r"[^a-zA-Z0-9_]+")


def legal_name(name: str) -> str:
    """The name itself if it is legal, else its plain form, with a hash where that would lose letters."""
    if _LEGAL.fullmatch(name):
        return name
    plain = _plain(name)
    return plain if name.isascii() and 0 < len(plain) <= _LONGEST else distinct_name(name)


def distinct_name(name: str) -> str:
    """A legal name that ends in a hash of the original, so it depends on no other name."""
    digest = sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    stem = _plain(name)[: _LONGEST - len(digest) - 1].rstrip("_")
    return f"{stem or 'n'}_{digest}"


def aliases(names: Collection[str], *, nested: bool = False) -> dict[str, str]:
    """The name that the model sees, for each property that needs another.

    Providers accept any name inside an argument, but LangChain takes a property named `$ref` for a reference.
    """
    plain = {name: legal_name(name) if not nested or name == "$ref" else name for name in names}
    uses = Counter(plain.values())
    return {name: alias if uses[alias] == 1 else distinct_name(name) for name, alias in plain.items() if alias != name}


def _plain(name: str) -> str:
    plain = _OTHER.sub("_", name).strip("_")
    return f"n_{plain}" if plain[:1].isdigit() else plain
