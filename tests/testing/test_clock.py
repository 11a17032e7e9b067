import asyncio
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach.testing import ManualClock


@settings(max_examples=30)
@given(st.lists(st.lists(st.integers(0, 3600), max_size=4), max_size=5))
def test_each_sleeper_wakes_at_its_own_time(plans):
    clock = ManualClock()

    async def follow(plan):
        for seconds in plan:
            due = clock.monotonic() + seconds
            await clock.sleep(seconds)
            assert clock.monotonic() == due

    async def main():
        await asyncio.gather(*map(follow, plans))

    asyncio.run(main())
    assert clock.monotonic() == max(map(sum, plans), default=0)


async def test_without_auto_sleepers_wait_for_advance():
    clock = ManualClock(100, auto=False)
    late, soon = (asyncio.create_task(clock.sleep(seconds)) for seconds in (9, 5))
    await asyncio.sleep(0.01)
    assert clock.sleeping == 2
    await asyncio.to_thread(clock.advance, 5)
    await soon
    assert (late.done(), clock.now()) == (False, 105)
    clock.advance(4)
    await late


async def test_a_cancelled_sleeper_moves_no_time_and_blocks_nobody():
    clock = ManualClock()
    tasks = [asyncio.create_task(clock.sleep(seconds)) for seconds in (1, 2, 99)]
    await asyncio.sleep(0)
    tasks[0].cancel()
    tasks[2].cancel()
    await asyncio.wait(tasks)
    assert clock.monotonic() == 2


async def test_loops_in_several_threads_share_one_time():
    clock = ManualClock(auto=False)
    with ThreadPoolExecutor(3) as pool:
        sleeps = [pool.submit(asyncio.run, clock.sleep(seconds)) for seconds in (30, 10, 20)]
        while clock.sleeping < 3:
            await asyncio.sleep(0.001)
        clock.auto = True
        await clock.sleep(1)
    assert [sleep.result() for sleep in sleeps] == [None] * 3
    assert clock.monotonic() == 30
