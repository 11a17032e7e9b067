"""`python -m benchmarks [NAME ...]` runs the comparisons, each in a process of its own.

The long ones run only when named: chaos, soak, scaling, files, openapi_prism and shop_tasks, which needs a model.
"""

import subprocess
import sys

USUAL = (
    "calls",
    "writes",
    "graphs",
    "imports",
    "log",
    "serve",
    "outage",
    "team",
    "facts",
    "repair",
    "search",
    "previews",
)
CONNECTORS = ("openapi", "soap", "mcp", "sql", "brokers", "grpc_calls", "agents")

if __name__ == "__main__":
    failed = []
    for name in sys.argv[1:] or (*USUAL, *CONNECTORS):
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"\nThese did not finish, for the reasons above: {', '.join(failed)}" if failed else 0)
