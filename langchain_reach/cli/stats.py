"""`reach stats`."""

from langchain_reach.cli import terminal
from langchain_reach.cli.options import AsJson, Since, Target, Tool, moment_of
from langchain_reach.cli.sources import Source

_COUNTS, _TIMES = ("calls", "failed", "retries"), ("p50", "p95", "p99")


def stats(
    since: Since = None,
    tool: Tool = None,
    target: Target = None,
    *,
    source: Source,
    as_json: AsJson = False,
) -> None:
    """Count each tool's calls, failures and latency, from the audit log."""
    from langchain_reach.pipeline.records.stats import Stats

    counted = Stats(recent=None)
    with source.audit() as audit, terminal.progress("Reading the log"):
        for name, outcome, attempts, seconds in audit.measures(since=moment_of(since), tool=tool, target=target):
            if outcome != "paused":  # it has a second record, from when it went on
                kind = None if outcome == "ok" else outcome
                counted.count("(unknown)" if kind == "unknown_tool" else name, kind, attempts, seconds)
    report = dict(sorted(counted.report().items(), key=lambda item: -item[1]["calls"]))
    if as_json:
        terminal.print_json(report)
    elif not report:
        terminal.note(f"No such records in {audit.path}.")
    else:
        rows = (
            [
                name,
                *(f"{each[key]:,}" for key in _COUNTS),
                *(terminal.span(each[key]) for key in _TIMES),
                ", ".join(f"{kind} {count:,}" for kind, count in each["errors"].items()),
            ]
            for name, each in report.items()
        )
        terminal.table(["tool", *_COUNTS, *_TIMES, "errors"], rows)
