"""The shop's tables, and rows that are the same on every run."""

import sqlite3
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

TODAY = date(2024, 2, 5)
PRICE_DAYS = 2000

_TABLES = """
CREATE TABLE users (user_id TEXT PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE stock (sku TEXT PRIMARY KEY, name TEXT, quantity INTEGER CHECK (quantity >= 0));
CREATE TABLE prices (sku TEXT, day TEXT, cents INTEGER, PRIMARY KEY (sku, day));
CREATE TABLE orders (order_id TEXT PRIMARY KEY, user_id TEXT, status TEXT, sku TEXT, quantity INTEGER,
                     amount_cents INTEGER, placed_on TEXT);
CREATE TABLE parcels (parcel_id TEXT PRIMARY KEY, order_id TEXT, tracking_number TEXT, status TEXT, eta TEXT);
CREATE TABLE refunds (refund_id INTEGER PRIMARY KEY, order_id TEXT, cents INTEGER, requested_by TEXT,
                      idempotency_key TEXT);
CREATE TABLE reservations (reservation_id INTEGER PRIMARY KEY, sku TEXT, quantity INTEGER, status TEXT);
CREATE TABLE notifications (notification_id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE answers (idempotency_key TEXT PRIMARY KEY, request TEXT, answer TEXT);
"""
_CITIES = ("Lisbon", "Łódź", "杭州", "Nairobi", "Montréal")
_PRODUCTS = (
    ("KETTLE-1", "Electric kettle", 42, 4500),
    ("TEA-2", "Green tea (緑茶)", 860, 1200),
    ("MUG-3", "Stoneware mug", 310, 900),
    ("GRINDER-4", "Coffee grinder", 7, 8900),
    ("SCALE-5", "Kitchen scale", 125, 2400),
    ("FILTER-6", "Paper filters", 0, 400),
)
_PARCEL_STATUS = {"shipped": "in_transit", "delivered": "delivered"}


def connect(path: Path) -> sqlite3.Connection:
    """A connection whose rows are dicts."""
    db = sqlite3.connect(path, check_same_thread=False)
    db.row_factory = lambda cursor, row: {column[0]: cell for column, cell in zip(cursor.description, row, strict=True)}
    db.execute("PRAGMA synchronous = OFF")  # the file is thrown away
    return db


def seed(db: sqlite3.Connection) -> None:
    """Create the tables and fill them."""
    chance = Random(2024).random  # the one method whose sequence Python keeps from version to version
    days = [str(TODAY - timedelta(back)) for back in reversed(range(PRICE_DAYS))]
    prices = {(sku, day): round(cents * (0.9 + chance() / 5)) for sku, _, _, cents in _PRODUCTS for day in days}
    rows: dict[str, list[tuple[Any, ...]]] = {
        "users": [(f"u{number}", f"Customer {number}", city) for number, city in enumerate(_CITIES, 1)],
        "stock": [product[:3] for product in _PRODUCTS],
        "prices": [(*key, cents) for key, cents in prices.items()],
        "orders": [],
        "parcels": [],
    }
    for index in range(24):
        placed, sku, quantity = date(2024, 2, 1) - timedelta(index), _PRODUCTS[index % 6][0], (index + 1) % 3 + 1
        order_id = f"{placed:%Y%m%d}173000{1234 + index}"
        status = ("shipped", "paid", "delivered", "cancelled")[index % 4]
        amount = quantity * prices[sku, str(placed)]
        rows["orders"].append((order_id, f"u{index % 5 + 1}", status, sku, quantity, amount, str(placed)))
        for part in range(quantity if status in _PARCEL_STATUS else 0):
            eta = (TODAY if status == "shipped" else placed) + timedelta(part + 1)
            parcel_id, tracking = f"P{1001 + len(rows['parcels'])}", f"TRK{int(chance() * 1e10):010}"
            rows["parcels"].append((parcel_id, order_id, tracking, _PARCEL_STATUS[status], str(eta)))
    db.executescript(_TABLES)
    with db:
        for table, values in rows.items():
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values[0]))})", values)
