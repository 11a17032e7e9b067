"""The shop's HTTP API. Handlers are async and never wait, so each runs alone on the one connection."""

import json
import sqlite3
from collections.abc import Callable
from secrets import compare_digest
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Path, Query
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, Field

from langchain_reach.demo.data import PRICE_DAYS
from langchain_reach.demo.stock_service import stock_service

Row = dict[str, Any]
Key = Annotated[str | None, Header()]


class Refund(BaseModel):
    order_id: str
    cents: int = Field(ge=1)
    requested_by: str | None = None


class Reservation(BaseModel):
    sku: str
    quantity: int = Field(ge=1)


class Notification(BaseModel):
    text: str = Field(min_length=1)


def create_app(db: sqlite3.Connection, api_key: str) -> FastAPI:
    """The API over a seeded database. All but /healthz needs the key in `X-Key`."""

    async def authorize(given: Annotated[str | None, Depends(APIKeyHeader(name="X-Key", auto_error=False))]) -> None:
        if not compare_digest((given or "").encode(), api_key.encode()):
            raise HTTPException(401, "The X-Key header is missing or wrong.")

    app = FastAPI(
        title="Demo shop", docs_url=None, redoc_url=None, generate_unique_id_function=lambda route: route.name
    )
    for router in (_reads(db), _writes(db), stock_service(db)):
        app.include_router(router, dependencies=[Depends(authorize)])

    @app.get("/healthz")
    async def healthz() -> Row:
        return {"status": "ok"}

    return app


def _find(db: sqlite3.Connection, table: str, column: str, value: object) -> Row:
    row: Row | None = db.execute(f"SELECT * FROM {table} WHERE {column} = ?", (value,)).fetchone()
    if row is None:
        raise HTTPException(404, f"Nothing in {table} has the {column} {value}.")
    return row


def _once(db: sqlite3.Connection, key: str | None, request: BaseModel, write: Callable[[], Row]) -> Row:
    """Write in one transaction. A key that was used before gets its first answer again."""
    with db:
        if known := db.execute("SELECT * FROM answers WHERE idempotency_key = ?", (key,)).fetchone():
            if known["request"] != repr(request):
                raise HTTPException(422, "This Idempotency-Key was used for a different request.")
            return dict(json.loads(known["answer"]))
        answer = write()
        if key:
            db.execute("INSERT INTO answers VALUES (?, ?, ?)", (key, repr(request), json.dumps(answer)))
        return answer


def _reads(db: sqlite3.Connection) -> APIRouter:
    router = APIRouter()

    @router.get("/users/{user_id}")
    async def get_user(user_id: str) -> Row:
        """Look up a customer."""
        return _find(db, "users", "user_id", user_id)

    @router.get("/users/{user_id}/orders")
    async def list_orders(user_id: str) -> Row:
        """List a customer's orders."""
        _find(db, "users", "user_id", user_id)
        sql = "SELECT order_id, status, sku, amount_cents FROM orders WHERE user_id = ? ORDER BY order_id DESC"
        return {"orders": db.execute(sql, (user_id,)).fetchall()}

    @router.get("/orders/{order_id}")
    async def get_order(order_id: str) -> Row:
        """Look up one order's status, product, amount and parcels."""
        parcels = db.execute("SELECT parcel_id FROM parcels WHERE order_id = ?", (order_id,)).fetchall()
        return {**_find(db, "orders", "order_id", order_id), "parcels": parcels}

    @router.get("/orders/{order_id}/refunds")
    async def list_refunds(order_id: str) -> Row:
        """List the refunds of an order."""
        _find(db, "orders", "order_id", order_id)
        return {"refunds": db.execute("SELECT * FROM refunds WHERE order_id = ?", (order_id,)).fetchall()}

    @router.get("/parcels/{parcel_id}")
    async def track_parcel(parcel_id: str) -> Row:
        """Look up a parcel's tracking number and when it is due."""
        return _find(db, "parcels", "parcel_id", parcel_id)

    @router.get("/stock/{sku}")
    async def get_stock(sku: str) -> Row:
        """Look up how many of a product are in stock."""
        return _find(db, "stock", "sku", sku)

    @router.get("/prices/{sku}")
    async def get_prices(sku: str, days: Annotated[int, Query(ge=1, le=PRICE_DAYS)] = PRICE_DAYS) -> Row:
        """List a product's daily prices."""
        _find(db, "stock", "sku", sku)
        latest = db.execute("SELECT day, cents FROM prices WHERE sku = ? ORDER BY day DESC LIMIT ?", (sku, days))
        return {"sku": sku, "prices": latest.fetchall()}

    return router


def _writes(db: sqlite3.Connection) -> APIRouter:
    router = APIRouter()

    def insert(table: str, *values: object) -> Row:
        added = db.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values)
        return _find(db, table, "rowid", added.lastrowid)

    @router.post("/refunds", status_code=201)
    async def refund(body: Refund, idempotency_key: Key = None) -> Row:
        """Refund part or all of an order."""

        def write() -> Row:
            earlier = db.execute("SELECT cents FROM refunds WHERE order_id = ?", (body.order_id,)).fetchall()
            left = _find(db, "orders", "order_id", body.order_id)["amount_cents"] - sum(row["cents"] for row in earlier)
            if body.cents > left:
                raise HTTPException(409, f"That is more than was paid: {left} cents are left to refund.")
            return insert("refunds", body.order_id, body.cents, body.requested_by, idempotency_key)

        return _once(db, idempotency_key, body, write)

    @router.post("/reservations", status_code=201)
    async def reserve_stock(body: Reservation, idempotency_key: Key = None) -> Row:
        """Hold some of a product."""

        def write() -> Row:
            if body.quantity > (left := _find(db, "stock", "sku", body.sku)["quantity"]):
                raise HTTPException(409, f"Only {left} of {body.sku} are in stock.")
            db.execute("UPDATE stock SET quantity = quantity - ? WHERE sku = ?", (body.quantity, body.sku))
            return insert("reservations", body.sku, body.quantity, "held")

        return _once(db, idempotency_key, body, write)

    @router.delete("/reservations/{reservation_id}")
    async def release_stock(reservation_id: Annotated[int, Path(ge=0, lt=2**63)]) -> Row:
        """Give up a reservation."""
        held = _find(db, "reservations", "reservation_id", reservation_id)
        if held["status"] == "held":
            with db:
                db.execute("UPDATE stock SET quantity = quantity + :quantity WHERE sku = :sku", held)
                db.execute("UPDATE reservations SET status = 'released' WHERE reservation_id = :reservation_id", held)
        return {**held, "status": "released"}

    @router.post("/notifications", status_code=201)
    async def notify_purchasing(body: Notification) -> Row:
        """Send a message to purchasing."""
        with db:
            return insert("notifications", body.text)

    return router
