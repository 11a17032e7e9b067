"""How things look in a notebook. Notebooks are saved and shared, so all text is masked, cut short and escaped."""

import html
import os
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from langchain_reach.core.errors import UNDECIDED, ErrorKind
from langchain_reach.core.secrets import Secrets
from langchain_reach.core.spec import ToolSpec

if TYPE_CHECKING:
    from langchain_reach.core.result import Result

# Text keeps the page's colour, and these only tint what is around it, so one look serves light and dark themes.
GOOD, BAD, UNSURE, PLAIN = "#2da44e", "#e5534b", "#d29922", "#8b949e"

_MOST_TOOLS = 25
_MOST_WARNINGS = 5
_MARGIN = 4000  # masked beyond a cut, so that the cut leaves no start of a credential
_CELL = f"text-align:left;vertical-align:top;padding:3px 14px 3px 0;border-top:1px solid {PLAIN}44"

_GUESSES = Secrets(os.environ)
_SAMPLE = reprlib.Repr()
_SAMPLE.maxlevel, _SAMPLE.maxdict, _SAMPLE.maxlist = 3, 12, 6
_SAMPLE.maxstring = _SAMPLE.maxother = 2 * _MARGIN


def short(text: str, size: int) -> str:
    """At most `size` visible characters, without what looks like a credential."""
    start = _GUESSES.clean_error(text[: size + _MARGIN])
    shown = "".join(each if each.isprintable() or each.isspace() else ascii(each)[1:-1] for each in start[: size + 1])
    return shown if len(shown) <= size and len(text) <= size + _MARGIN else shown[: size - 1] + "…"


def escaped(text: str, size: int) -> str:
    return html.escape(short(text, size))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def card(colour: str, *parts: str) -> str:
    """A frame around HTML. Its classes keep MathJax from reading the text between two prices as a formula."""
    style = f"border-left:3px solid {colour};padding:4px 12px;line-height:1.6;overflow-wrap:anywhere"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def badge(text: str, colour: str) -> str:
    style = f"background:{colour}33;border:1px solid {colour};border-radius:9px;padding:0 7px;white-space:nowrap"
    return f'<span style="{style}">{escaped(text, 40)}</span>'


def aside(text: str) -> str:
    return f'<span style="opacity:.75">{escaped(text, 300)}</span>'


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are HTML."""
    lines = ["".join(f'<th style="{_CELL}">{head}</th>' for head in heads)]
    lines += ["".join(f'<td style="{_CELL}">{cell}</td>' for cell in row) for row in rows]
    body = "".join(f'<tr style="background:none">{line}</tr>' for line in lines)
    style = "border-collapse:collapse;table-layout:auto;margin:6px 0;color:inherit;overflow-wrap:break-word"
    return f'<table style="{style}">{body}</table>'


def verbatim(text: str, size: int) -> str:
    return f'<div style="font-family:monospace;white-space:pre-wrap;overflow-wrap:anywhere">{escaped(text, size)}</div>'


def outcome_of(result: "Result") -> tuple[str, str]:
    """A word for how a call went, and its colour."""
    if result.error is None:
        return "ok", GOOD
    is_open = result.error.kind in (*UNDECIDED, ErrorKind.NEEDS_APPROVAL)
    return result.error.kind.value, UNSURE if is_open else BAD


def result_line(result: "Result") -> str:
    parts = [f"tool={short(str(result.tool), 100)!r}"]
    parts += [f"error={short(repr(result.error), 600)}" if result.error else f"value={_sample(result.value)}"]
    parts += [f"warnings={_sample(result.warnings)}"] if result.warnings else []
    parts += [f"{name}={getattr(result, name)!r}" for name in ("attempts", "source", "trace_id")]
    parts += [f"pretence={result.pretence!r}"] if result.pretence else []
    return f"Result({', '.join(parts)}, elapsed={result.elapsed:.3f})"


def _sample(value: object) -> str:
    return short(_SAMPLE.repr(value), 400)


def result_html(result: "Result") -> str:
    """What the model reads. Arguments are left out: nothing has masked them."""
    word, colour = outcome_of(result)
    facts = [counted(result.attempts, "attempt"), f"{result.elapsed * 1000:,.0f} ms"]
    facts += [f"{result.pretence}, not real"] if result.pretence else []
    facts += [counted(len(result.repairs), "repair")] if result.repairs else []
    facts += [f"answered by {result.source}"] if result.source not in (None, result.tool) else []
    facts += ["done earlier, not sent again"] if result.repeated else []
    notes = [f"{badge('note', UNSURE)} {escaped(each, 300)}" for each in result.warnings[:_MOST_WARNINGS]]
    if result.ok and result.handle:
        notes.append(aside("The model reads this preview. The whole answer is in .value."))
    head = f"<b>{escaped(str(result.tool), 100)}</b> {badge(word, colour)} {aside(' · '.join(facts))}"
    return card(colour, head, verbatim(result.text, 800), *(f"<div>{note}</div>" for note in notes))


def tools_html(specs: Sequence[ToolSpec], enabled: Callable[[ToolSpec], bool], secrets: Secrets) -> str:
    """The first tools. Endpoints and headers are left out, and `secrets` are masked in the rest."""

    def text(words: str, size: int) -> str:
        return escaped(secrets.clean(words), size)

    def row(spec: ToolSpec) -> list[str]:
        marks = [spec.pretence, spec.policy.approval and "approval", not enabled(spec) and "disabled"]
        effect = [badge(spec.effect, UNSURE if spec.writes else PLAIN), *(badge(each, PLAIN) for each in marks if each)]
        name, scopes = f"<b>{text(spec.name, 64)}</b>", text(" ".join(spec.policy.scopes), 60)
        return [name, text(spec.target, 40), " ".join(effect), scopes, text(spec.description, 120)]

    parts = [f"<b>Reach</b> {aside(counted(len(specs), 'tool'))}"]
    if specs:
        parts.append(table(("Tool", "Target", "Effect", "Scopes", "Description"), map(row, specs[:_MOST_TOOLS])))
    if len(specs) > _MOST_TOOLS:
        parts.append(aside(f"and {len(specs) - _MOST_TOOLS:,} more: specs() lists all, and search() finds some."))
    return card(PLAIN, *parts)
