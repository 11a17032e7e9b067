"""Which text may be a secret. In doubt it is one: a needless variable costs less than a key in git."""

import re

from langchain_reach.core.secrets import is_secret_name

_NAMES = re.compile(r"pass|pwd|secret|token|key|auth|cred|bearer|login|dsn|(?:^|[-_])(?:pat|pw|pin)(?:$|[-_])", re.I)
_SHORT_FLAG = re.compile(r"-[aHkpPstu]")
_VERSION_OR_PORTS = re.compile(r"\d+[.:]\d[\d.]*")
_RUN = re.compile(r"[A-Za-z0-9_+=-]{16,}")
_KNOWN_KEYS = re.compile(r"\b(?:[sprd]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|eyJ|Bearer |Basic )")
_LOGIN_OR_QUERY = re.compile(r"://.*[@?#;]|^[^\s:/@]+:[^\s]+@")
_SETTING = re.compile(
    r"(?:^|[-_])(?:level|mode|port|host|dir|path|root|region|timeout|debug|env|lang|tz|accept|type|version)$", re.I
)


def names_secret(name: str) -> bool:
    return is_secret_name(name) or bool(_NAMES.search(name))


def looks_secret(text: str) -> bool:
    pairs = re.findall(r"""([\w-]{1,64})["']?\s?[=:]""", text)
    random = any(map(_is_random, _RUN.findall(text)))
    return bool(random or any(map(names_secret, pairs)) or _KNOWN_KEYS.search(text) or _LOGIN_OR_QUERY.search(text))


def _is_random(run: str) -> bool:
    has_digit, has_letter = any(map(str.isdigit, run)), any(map(str.isalpha, run))
    return (has_digit and has_letter) or max(map(len, re.split(r"[-_=]", run))) >= 20


def follows_secret_flag(before: str, word: str) -> bool:
    if word.startswith("--") or "=" in before:
        return False
    if _SHORT_FLAG.fullmatch(before):
        return not (word.startswith("-") or _VERSION_OR_PORTS.fullmatch(word))
    return before.startswith("-") and (names_secret(before) or before in ("--header", "--headers"))


def is_plain_setting(name: str, value: str) -> bool:
    """For variables and headers, which are secrets unless they show otherwise."""
    if value.lower() in ("", "true", "false"):
        return True
    return bool(_SETTING.search(name)) and not names_secret(name) and not looks_secret(value)
