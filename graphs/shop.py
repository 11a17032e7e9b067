"""What the graphs share: the demo shop, its tools, and a model."""

import atexit
import json
import os
import sys
from pathlib import Path
from subprocess import PIPE, Popen

from langchain_openai import ChatOpenAI

from graphs.script import reply
from langchain_reach import Caller, Reach
from langchain_reach.testing import ScriptedModel

# The shop has a process of its own, as a real system would, and ends when this one does.
_shop = Popen([sys.executable, Path(__file__).with_name("serve_shop.py")], stdin=PIPE, stdout=PIPE)
atexit.register(_shop.communicate)

config = json.loads(_shop.stdout.readline() or sys.exit("The demo shop did not start."))
config["targets"]["shop"]["tools"]["refund"]["approval"] = True
reach = Reach.from_config(config)

# A real application makes the caller from its signed-in user: caller=lambda runtime: ...
clerk = Caller("demo", scopes="orders:refund stock:reserve purchasing:notify")

if os.environ.get("OPENAI_API_KEY"):
    model = ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4.1-mini"), require_finish_signal=True)
else:
    model = ScriptedModel(reply)
