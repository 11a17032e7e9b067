"""Short ways to write plans, and a few tools that note every call they get."""

from langchain_reach import Reach, ToolFailure

ACCEPT = {"verdict": "accept"}
THREAD = {"configurable": {"thread_id": "t"}}


def step(id, tool, **args):
    return {"id": id, "tool": tool, "args": args}


def plan(*steps, **more):
    return {"steps": list(steps), **more}


def ask(text):
    return {"messages": [("user", text)]}


def intents(state):
    return [message["intent"] for message in state["transcript"]]


class Desk:
    """The seat `taken` and the order `none` are refused, and the answer to a payment to `lost` never comes.

    A payment to `slow` stays pending.
    """

    def __init__(self, store="memory://", **policies):
        self.calls = calls = []

        def get_order(order_id: str):
            """Look up an order."""
            calls.append(("get_order", order_id))
            if order_id == "none":
                raise ToolFailure("rejected", "No such order.")
            return {"status": "shipped", "sku": "K1", "cents": 4500, "note": "{{s1.cents}}", "reads": len(calls)}

        def get_stock(sku: str):
            """Look up the stock of a product."""
            calls.append(("get_stock", sku))
            return {"quantity": 42}

        def get_rows(count: int):
            """List rows."""
            calls.append(("get_rows", count))
            return {"rows": [{"id": f"row-{number}", "big": 10**20 + number} for number in range(count)]}

        def pay(account: str, cents: int):
            """Pay."""
            calls.append(("pay", account, cents))
            if account == "lost":
                raise TimeoutError
            if account == "slow":
                raise ToolFailure("pending", "The bank is still at it.", sent=True)
            return {"paid": cents}

        def notify(text: str):
            """Send a note."""
            calls.append(("notify", text))

        def hold(seat: str):
            """Hold a seat."""
            calls.append(("hold", seat))
            if seat == "taken":
                raise ToolFailure("rejected", "That seat is taken.")
            return {"hold_id": f"H-{seat}"}

        def release(hold_id: str):
            """Let a seat go."""
            calls.append(("release", hold_id))
            if hold_id == "H-stuck":
                raise ToolFailure("rejected", "Too late.")
            if hold_id == "H-lost":
                raise TimeoutError

        self.reach = Reach(store=store)
        undo = {"tool": "release", "args": {"hold_id": "{{result.hold_id}}"}}
        for tool in (get_order, get_stock, get_rows, pay, notify, release, hold):
            keys = {"effect": "read" if tool.__name__.startswith("get_") else "write"}
            self.reach.add(tool, **keys | ({"undo": undo} if tool is hold else {}) | policies.get(tool.__name__, {}))

    @property
    def names(self):
        return [call[0] for call in self.calls]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.reach.close()
