"""Importing `Reach`, beside importing the `BaseTool` that it builds on. Each is a new process."""

import asyncio
import compileall
import subprocess
import sys
from functools import partial

import langchain_reach
from benchmarks.timing import race

LINES = {"reach": "from langchain_reach import Reach", "BaseTool": "from langchain_core.tools import BaseTool"}

if __name__ == "__main__":
    compileall.compile_dir(langchain_reach.__path__[0], quiet=1)  # as an installer does
    runs = {name: partial(subprocess.run, [sys.executable, "-c", line], check=True) for name, line in LINES.items()}
    ours, theirs = asyncio.run(race(runs)).values()
    print(f"Reach {ours:.2f} s, BaseTool {theirs:.2f} s: {ours / theirs:.2f}x its time (at most 1.3x)")
