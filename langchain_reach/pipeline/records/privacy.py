"""Finding what the audit log and recordings must not hold."""

import re
from collections.abc import Collection

from langchain_reach.core.secrets import MASK

# Narrower than the names of headers and variables: in data, a `key` or a `token` is as often an id or a cursor.
_HINT = re.compile("passw|secret|api[-_]?key|token")
_CREDENTIAL = re.compile(
    r'"([\w-]{0,40}(?:passw(?:or)?d|secret|api[-_]?key|(?:access|refresh|auth|api|id)[-_]?token)(?:[-_]\w{1,20})?)"\s?:',
    re.IGNORECASE,
)
_VALUE = r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|[\[{].*|[^\s,}\]]+"""


def hints_at_credential(text: str) -> bool:
    return _HINT.search(text.lower()) is not None


def credential_fields(text: str) -> set[str]:
    """The members of a JSON text, at any depth, whose names say that they are credentials."""
    return set(_CREDENTIAL.findall(text)) if hints_at_credential(text) else set()


def mask_in_text(text: str, names: Collection[str]) -> str:
    """For JSON that cannot be parsed, being cut short or inside a message. A list or an object takes all the rest."""
    if not names:
        return text
    members = rf"""(["'](?:{"|".join(map(re.escape, names))})["']\s*:\s*)(?:{_VALUE})"""
    return re.sub(members, rf'\1"{MASK}"', text, flags=re.DOTALL)
