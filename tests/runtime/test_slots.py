import asyncio
import gc
import os
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from langchain_reach.runtime.slots import Slots


async def free(slots):
    """Take all that are free, and say how many they were."""
    count = 0
    while await slots.acquire(0):
        count += 1
    return count


async def test_waiters_are_served_in_order_and_a_newcomer_cannot_push_in():
    slots, order = Slots(1), []

    async def use(name):
        await slots.acquire(10)
        order.append(name)
        slots.release()

    await slots.acquire(0)
    waiting = [asyncio.create_task(use(n)) for n in range(3)]
    await asyncio.sleep(0)
    slots.release()
    await use("late")
    await asyncio.gather(*waiting)
    assert order == [0, 1, 2, "late"]


async def test_a_waiter_that_is_cancelled_as_it_is_served_passes_the_slot_on():
    slots = Slots(1)
    await slots.acquire(0)
    first, second = (asyncio.create_task(slots.acquire(10)) for _ in range(2))
    await asyncio.sleep(0)
    slots.release()
    first.cancel()
    assert await second
    assert await free(slots) == 0


def test_loops_that_cancel_and_time_out_neither_lose_nor_gain_a_slot():
    slots, inside, most = Slots(3), [], []

    async def use(seconds):
        if await slots.acquire(seconds):
            inside.append(None)
            try:
                most.append(len(inside))
                await asyncio.sleep(0.0005)
            finally:
                inside.pop()
                slots.release()

    async def churn(seed):
        chance, loop = random.Random(seed), asyncio.get_running_loop()
        for _ in range(10):
            tasks = [asyncio.create_task(use(chance.random() / 50)) for _ in range(30)]
            for task in tasks[::2]:
                loop.call_later(chance.random() / 100, task.cancel)
            await asyncio.wait(tasks)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda seed: asyncio.run(churn(seed)), range(4)))
    assert max(most) == 3
    assert asyncio.run(free(slots)) == 3


def stopped_with_a_waiter(slots):
    loop = asyncio.new_event_loop()
    loop.run_until_complete(slots.acquire(0))
    waiter = loop.create_task(slots.acquire(10))
    loop.run_until_complete(asyncio.sleep(0))
    return loop, waiter


@pytest.mark.parametrize("closes_first", [True, False])
def test_a_loop_that_closes_while_waiting_takes_no_slot_and_adds_none(closes_first):
    slots = Slots(1)
    loop, waiter = stopped_with_a_waiter(slots)
    for step in (loop.close, slots.release) if closes_first else (slots.release, loop.close):
        step()
    assert asyncio.run(free(slots)) == 1
    del waiter
    gc.collect()
    assert asyncio.run(free(slots)) == 0


def test_a_waiter_whose_loop_runs_again_is_still_served():
    slots = Slots(1)
    loop, waiter = stopped_with_a_waiter(slots)
    slots.release()
    assert loop.run_until_complete(waiter)
    assert slots.full
    loop.close()


def test_a_forked_child_has_all_its_slots():
    slots = Slots(2)
    asyncio.run(free(slots))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        slots.release()  # held since before the fork
        os._exit(asyncio.run(free(slots)))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
    assert slots.full
