"""The tasks, and how one is judged. Prompts may be tuned on `TUNING`, never on `MEASURED`."""

import re
from dataclasses import dataclass
from datetime import date

HOLD = "INSERT INTO reservations VALUES (7, 'MUG-3', 5, 'held')"


@dataclass(frozen=True)
class Task:
    """`says` are patterns that the answer must hold. The rest is all that may be in the database afterwards."""

    kind: str
    question: str
    says: tuple = ()
    refunds: tuple = ()
    held: tuple = ()
    notices: tuple = ()  # a pattern for each message to purchasing
    before: str = ""

    def faults_in(self, answer, shop):
        """Why the run fails: nothing if it passes."""
        found = [f"the answer lacks {each}" for each in self.says if not _holds(answer, each)]
        for name, wanted, sql in (
            ("refunds", self.refunds, "SELECT order_id, cents FROM refunds"),
            ("reservations", self.held, "SELECT sku, quantity FROM reservations WHERE status = 'held'"),
        ):
            if (rows := sorted(tuple(row.values()) for row in shop.query(sql))) != sorted(wanted):
                found.append(f"the database has the {name} {rows}")
        sent = [row["text"] for row in shop.query("SELECT text FROM notifications")]
        if len(sent) != len(self.notices) or not all(map(_holds, sent, self.notices)):
            found.append(f"the database has the notifications {sent}")
        return found


def _holds(text, pattern):
    return bool(re.search(rf"(?<![\w-])(?:{pattern})(?![\d-])", text, re.IGNORECASE))


def cents(amount):
    return rf"{amount}|{amount:,}|{amount // 100}\.{amount % 100:02}"


def day(iso):
    when = date.fromisoformat(iso)
    return rf"{iso}|{when:%b}\w* 0?{when.day}|0?{when.day}\w* (of )?{when:%b}"


MEASURED = (
    Task("read", "What is the status of order 202401301730001236?", ("delivered",)),
    Task("read", "How many SCALE-5 do we have in stock?", ("125",)),
    Task("read", "Which city does customer u4 live in?", ("Nairobi",)),
    Task("read", "Give me the tracking number and arrival date of parcel P1005.", ("TRK8415882010", day("2024-02-07"))),
    Task("read", "How much was paid for order 202401191730001247?", (cents(3606),)),
    Task("read", "How many TEA-2 and how many GRINDER-4 are in stock?", ("860", "7")),
    Task("dependent", "Which city does the customer who placed order 202401281730001238 live in?", ("Montr[ée]al",)),
    Task("dependent", "How many are left in stock of the product in order 202401241730001242?", ("310",)),
    Task("dependent", "What is the tracking number for order 202401181730001248?", ("TRK3480036343",)),
    Task(
        "dependent",
        "List the tracking numbers of all the parcels of order 202401201730001246.",
        ("TRK2370031745", "TRK0096069882"),
    ),
    Task("dependent", "How much was paid for the order that parcel P1016 belongs to?", (cents(6759),)),
    Task("dependent", "Parcel P1019 came back. Which city does the customer who ordered it live in?", ("Nairobi",)),
    Task(
        "condition",
        "Check the stock of KETTLE-1, and if it is under 100 tell purchasing.",
        notices=("KETTLE(-1)?|electric kettle",),
    ),
    Task("condition", "How many MUG-3 are in stock? If there are fewer than 50, tell purchasing.", ("310",)),
    Task(
        "condition",
        "If order 202401211730001245 is cancelled, refund 364 cents on it.",
        (cents(364),),
        refunds=(("202401211730001245", 364),),
    ),
    Task(
        "condition",
        "Tell me the status of order 202401141730001252, and refund 300 cents on it only if it is cancelled.",
        ("delivered",),
    ),
    Task("condition", "Reserve 20 of TEA-2 if there are more than 500 in stock.", ("20",), held=(("TEA-2", 20),)),
    Task("condition", "Say how many GRINDER-4 are in stock, and reserve 2 only if there are at least 10.", ("7",)),
    Task(
        "write",
        "Refund 500 cents on order 202401311730001235.",
        (cents(500),),
        refunds=(("202401311730001235", 500),),
    ),
    Task("write", "Please reserve 3 units of MUG-3.", ("3|three",), held=(("MUG-3", 3),)),
    Task("write", "Tell purchasing that FILTER-6 is sold out.", notices=("FILTER-6",)),
    Task("write", "Release reservation 7.", before=HOLD),
    Task(
        "write",
        "Refund the full amount of order 202401251730001241.",
        (cents(3849),),
        refunds=(("202401251730001241", 3849),),
    ),
    Task("write", "Reserve 4 of KETTLE-1 and 6 of SCALE-5.", held=(("KETTLE-1", 4), ("SCALE-5", 6))),
)

TUNING = (
    Task("read", "On what day was order 202401221730001244 placed?", (day("2024-01-22"),)),
    Task("read", "Has parcel P1003 arrived? I need its tracking number too.", ("TRK1686471383",)),
    Task("read", "Where do customers u1 and u5 live?", ("Lisbon", "Montr[ée]al")),
    Task("dependent", "What is the name of the buyer of order 202401151730001251?", ("Customer 3",)),
    Task(
        "dependent",
        "When does each parcel of order 202402011730001234 arrive?",
        (day("2024-02-06"), day("2024-02-07")),
    ),
    Task("dependent", "Which product is in parcel P1010, and how many of it do we have?", ("125",)),
    Task(
        "condition",
        "Warn purchasing if GRINDER-4 has dropped below 15 units.",
        notices=("GRINDER(-4)?|coffee grinder",),
    ),
    Task(
        "condition", "Look up the stock of SCALE-5. Should it be above 400, set aside 9. What is the stock?", ("125",)
    ),
    Task(
        "condition",
        "If parcel P1022 was delivered, give 150 cents back on its order.",
        (cents(150),),
        refunds=(("202401101730001256", 150),),
    ),
    Task("write", "Set aside 12 TEA-2 for me.", ("12",), held=(("TEA-2", 12),)),
    Task(
        "write",
        "Give the customer 250 cents back on order 202401261730001240.",
        (cents(250),),
        refunds=(("202401261730001240", 250),),
    ),
    Task("write", "Reserve one more of the product in order 202401111730001255.", held=(("GRINDER-4", 1),)),
)
