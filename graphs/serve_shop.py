"""Run the demo shop until standard input closes. Prints the configuration of its tools."""

import json
import sys

from langchain_reach.demo import running_shop, shop_config

if __name__ == "__main__":
    with running_shop() as shop:
        print(json.dumps(shop_config(shop)), flush=True)
        sys.stdin.read()
