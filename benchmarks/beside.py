"""What one call through the pipeline adds to the same call on a bare client library."""

import contextlib
import inspect
import tempfile

from benchmarks.timing import race
from langchain_reach import Reach

CALLS, ROUNDS = 20, 15
MOST_EXTRA = 1e-3


@contextlib.asynccontextmanager
async def on_both_stores(target):
    """A `Reach` on each store, by its name. `target` gives the keys for that name."""
    with tempfile.TemporaryDirectory() as folder:
        async with Reach(store="memory://") as memory, Reach(store=f"sqlite:///{folder}/reach.db") as sqlite:
            reaches = {"memory": memory, "sqlite": sqlite}
            for name, reach in reaches.items() if target else ():
                reach.add_target("peer", **target(name))
            yield reaches


async def one_call(title, bare, ours, rounds=201):
    """Time single calls in turns. `ours` gives a `Result`, and either may have to be awaited."""

    async def checked():
        (await result if inspect.isawaitable(result := ours()) else result).unwrap()

    theirs, own = (seconds * 1e3 for seconds in (await race({"bare": bare, "reach": checked}, rounds)).values())
    print(f"{title:38} bare {theirs:7.2f} ms  reach {own:7.2f} ms  {own - theirs:+7.2f} ms", flush=True)


async def pipeline_alone():
    """The share of each figure that no connector has a part in."""

    async def nothing():
        """Do nothing."""

    async with on_both_stores(None) as reaches:
        for reach in reaches.values():
            reach.add(nothing, effect="write")
        await compare("A write that does nothing", nothing, reaches, "nothing", {})


async def compare(title, bare, reaches, tool, args, calls=CALLS, check=lambda value: True):
    """`bare` makes one call and is awaited. The product is called both awaited and from sync code."""

    async def theirs():
        for _ in range(calls):
            await bare()

    async def awaited(reach):
        for _ in range(calls):
            assert check((await reach.acall(tool, args)).unwrap())

    def blocking(reach):
        for _ in range(calls):
            assert check(reach.call(tool, args).unwrap())

    sides = {"bare": theirs}
    for name, reach in reaches.items():
        sides[f"{name}, async"] = lambda reach=reach: awaited(reach)
        sides[f"{name}, sync"] = lambda reach=reach: blocking(reach)
    seconds = {name: total / calls for name, total in (await race(sides, ROUNDS)).items()}
    base = seconds.pop("bare")
    print(f"{title}: bare {base * 1e3:.2f} ms")
    for name, each in seconds.items():
        verdict = "within" if each - base <= MOST_EXTRA else "OVER"
        print(f"    {name:14}{(each - base) * 1e3:+.2f} ms ({verdict} 1 ms more)", flush=True)
