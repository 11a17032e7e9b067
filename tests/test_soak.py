import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_mixed_calls_with_faults_and_cancellations_leave_no_file_thread_or_task():
    # Idle threads would otherwise be waited for, for five seconds.
    code = (
        "from langchain_reach.runtime import threads; threads._IDLE_SECONDS = 0.1\n"
        "from benchmarks.soak.__main__ import main; raise SystemExit(main(1_500, 800))"
    )
    soak = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (soak.returncode, soak.stderr) == (0, ""), soak.stdout
    assert "more at the end: none" in soak.stdout
    assert re.search(r"[1-9]\d* pieces of work cancelled", soak.stdout)
