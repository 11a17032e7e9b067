import gc

import pytest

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
