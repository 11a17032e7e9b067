"""Keeping credentials out of text."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote, urlsplit

MASK = "[hidden]"

_MOST_PASSING = 256

_WORD = r"(?:key|token|secret|passw(?:or)?d|pwd|credentials?|signature|sig|auth|authorization|cookie)"
_SECRET_NAME = re.compile(rf"{_WORD}(?:$|[-_])", re.IGNORECASE)
# Narrower, for values that may also be ordinary data: `project_key` names a thing, and `api_key` opens one.
_CREDENTIAL_NAME = re.compile(
    r"(?:(?:api|access|secret|private)[-_]?key|token|secret|passw(?:or)?d|credentials?|authorization|cookie)$",
    re.IGNORECASE,
)
# Variables that only sound like credentials: the shell's folders, and where a credential is kept or checked.
_PLACE_NAME = re.compile(r"^(?:OLD)?PWD$|_(?:FILE|PATH|DIR|SOCK|HOST|DOMAIN|TYPE|METHOD|HEADER)$", re.IGNORECASE)
# Credentials that nobody declared, recognised by where they stand. Every repeat is bounded, so a scan is linear.
_PLACES = re.compile(
    r"(?P<url>://[^\s:/@]{0,256}:)[^\s/]{1,256}(?=@)"
    rf"|(?P<query>[?&;][\w.-]{{0,40}}(?:{_WORD}|appid)=)[^\s&#'\"<>]+"
    r"|(?P<scheme>\b(?:Bearer|Basic) )(?=[a-z]{0,64}[^a-z\s.,;:'\"])[\w.~+/=-]{8,}"
    r"|(?P<field>(?:api[-_]?key|(?:access|refresh|auth|api)[-_]?token|secret|password)['\"]?\s?(?:=|['\"]:\s?)['\"]?)"
    r"[^\s&,;'\"<>}]+",
    re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    """Whether a header, parameter or variable of this name usually holds a credential."""
    return _SECRET_NAME.search(name) is not None


def credentials_in(values: Mapping[str, object]) -> list[str]:
    """The values whose names leave no doubt that they are credentials, at any depth."""
    found = []
    for name, value in values.items():
        if isinstance(value, Mapping):
            found += credentials_in(value)
        elif isinstance(value, str) and value and _CREDENTIAL_NAME.search(str(name)):
            found.append(value)
    return found


@lru_cache(maxsize=4096)
def _holds_credential(variable: str) -> bool:
    return is_secret_name(variable) and not _PLACE_NAME.search(variable)


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> tuple[str, ...]:
    escaped = json.dumps(secret)[1:-1]
    forms = {secret, escaped, escaped.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1]}
    raw = secret.encode(errors="surrogatepass")  # a variable of the environment need not be UTF-8
    forms |= {html.escape(secret), quote(raw, safe=""), quote(raw), quote_plus(raw)}
    return tuple(sorted(forms, key=len, reverse=True))


def _mask(text: str, secrets: Iterable[str], shortest_word: int) -> str:
    found = [form for secret in secrets for form in _spellings(secret) if form in text]
    for form in sorted(found, key=len, reverse=True):
        if len(form) >= 8:
            text = text.replace(form, MASK)
        elif len(form) >= (shortest_word if form.isalpha() or form.isdigit() else 3):
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(form)}(?![A-Za-z0-9])", MASK, text)
    return text


class Secrets:
    """The credentials that a `Reach` knows of.

    A secret of under eight characters is masked only where it stands as a word of its own, and in a result
    a plain word or number of under six is left alone, since masking `test` or `1` would falsify the data.
    """

    def __init__(self, environ: Mapping[str, str] | None = None) -> None:
        self._known: tuple[str, ...] = ()
        self._passing: tuple[str, ...] = ()
        self._environ = environ or {}

    def add(self, secret: str | None) -> None:
        """Remember a credential that lasts. One that comes and goes belongs to `Attempt.hide` or `add_passing`."""
        if secret and secret not in self._known:
            self._known = (*self._known, secret)

    def add_passing(self, secret: str) -> None:
        """Mask in failures, for a while, a token that was used outside any call, as for a probe."""
        if secret and secret not in self._passing:
            self._passing = (*self._passing[-_MOST_PASSING:], secret)

    def add_url(self, url: str) -> None:
        """Remember the password and the credential parameters of a URL."""
        try:
            parts = urlsplit(url)
        except ValueError:
            return
        self.add(unquote(parts.password or ""))
        for name, _, value in (pair.partition("=") for pair in parts.query.split("&")):
            if is_secret_name(name):
                self.add(unquote(value))

    def clean(self, text: str, also: Iterable[str] = ()) -> str:
        """Text from a result, without the known credentials. Returns the same object if it held none."""
        return _mask(text, (*self._known, *also), 6) if self._known or also else text

    def clean_error(self, text: str, also: Iterable[str] = ()) -> str:
        """Text from a failure, also without what merely looks like a credential, or is one in the environment."""
        names = filter(_holds_credential, list(self._environ))
        guessed = [value for name in names if len(value := self._environ.get(name, "")) >= 8]
        text = _mask(text, (*self._known, *self._passing, *also, *guessed), 3)
        return _PLACES.sub(lambda match: match[match.lastgroup or 0] + MASK, text)
