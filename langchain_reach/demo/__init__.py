"""A small shop with a real HTTP API, which fails on request."""

from langchain_reach.demo.shop import Shop, running_shop, shop_config

__all__ = ["Shop", "running_shop", "shop_config"]
