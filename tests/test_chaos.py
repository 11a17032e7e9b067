"""A short form of the chaos benchmark."""

import json
import subprocess
import sys
from pathlib import Path


def test_faults_and_kills_break_no_promise_about_writes():
    command = [sys.executable, "-m", "benchmarks.chaos", "--writes", "240", "--kills", "5", "--json"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=110)
    assert done.returncode == 0, done.stdout + done.stderr
    plain, header, stock = map(json.loads, done.stdout.splitlines())
    for side in (plain, header):
        assert side["kills"] >= 4 and side["faults"] > 20
        assert side["duplicates"] == side["false successes"] == side["false failures"] == 0
    assert plain["unknown"] > 0 and header["once and known"] >= 0.99 * header["writes"]
    assert stock["duplicates"] > 0, "the faults must be able to cause what is ruled out"
