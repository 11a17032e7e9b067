import gc
import os
import threading

import pytest

from langchain_reach.runtime import threads
from langchain_reach.runtime.collector import parsed
from langchain_reach.schemas.encoding import loads

ROWS = b"[" + b"[]," * 100_000 + b"[]]"


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_left_as_it_was_also_after_an_error(enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        assert len(loads(ROWS)) == 100_001
        with pytest.raises(ValueError, match="Expecting"):
            loads(ROWS[:-1])
        assert gc.isenabled() is enabled
    finally:
        gc.enable()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_another_thread_parses_collects_its_garbage():
    meeting = threading.Barrier(2, timeout=10)
    parsing = threads.start(parsed, lambda _: (meeting.wait(), meeting.wait()), ROWS)
    meeting.wait()
    if (child := os.fork()) == 0:
        os._exit(0 if gc.isenabled() else 1)
    meeting.wait()
    parsing.result()
    assert (os.waitpid(child, 0)[1], gc.isenabled()) == (0, True)
