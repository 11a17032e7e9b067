"""The two sides. Each answers a question about a running shop, and gives a trace of what it did."""

import httpx
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.tools import tool

from langchain_reach import Reach, create_team
from langchain_reach.demo import shop_config
from langchain_reach.demo.scenes import CLERK

MOST_STEPS = 12  # six model calls for `create_agent`; no task needs more than four


def team(model, shop, question):
    with Reach.from_config(shop_config(shop)) as reach:
        state = create_team(model, reach, caller=CLERK).invoke({"messages": [("user", question)]})
    trace = [[each["intent"], each["payload"]] for each in state["transcript"]]
    return state["messages"][-1].text, trace


def stock(model, shop, question):
    declared = shop_config(shop)["targets"]["shop"]["tools"]
    with httpx.Client(base_url=shop.url, headers={"X-Key": shop.api_key}, timeout=5) as client:
        tools = [tool(each, description=declared[each.__name__]["description"]) for each in _functions(client)]
        agent = create_agent(model, tools, middleware=[ToolRetryMiddleware()])
        messages = agent.invoke({"messages": [("user", question)]}, {"recursion_limit": MOST_STEPS})["messages"]
    return messages[-1].text, [[each.type, getattr(each, "tool_calls", None) or each.text] for each in messages[1:]]


def _functions(client):
    def send(method, path, **options):
        return client.request(method, path, **options).raise_for_status().json()

    def get_order(order_id: str):
        return send("GET", f"/orders/{order_id}")

    def list_orders(user_id: str):
        return send("GET", f"/users/{user_id}/orders")

    def get_user(user_id: str):
        return send("GET", f"/users/{user_id}")

    def track_parcel(parcel_id: str):
        return send("GET", f"/parcels/{parcel_id}")

    def get_stock(sku: str):
        return send("GET", f"/stock/{sku}")

    def get_prices(sku: str, days: int = 2000):
        return send("GET", f"/prices/{sku}", params={"days": days})

    def list_refunds(order_id: str):
        return send("GET", f"/orders/{order_id}/refunds")

    def refund(order_id: str, cents: int):
        return send("POST", "/refunds", json={"order_id": order_id, "cents": cents, "requested_by": CLERK.id})

    def reserve_stock(sku: str, quantity: int):
        return send("POST", "/reservations", json={"sku": sku, "quantity": quantity})

    def release_stock(reservation_id: int):
        return send("DELETE", f"/reservations/{reservation_id}")

    def notify_purchasing(text: str):
        return send("POST", "/notifications", json={"text": text})

    reads = get_order, list_orders, get_user, track_parcel, get_stock, get_prices, list_refunds
    return *reads, refund, reserve_stock, release_stock, notify_purchasing
