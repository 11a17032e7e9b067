"""A SOAP call beside the same call on bare zeep, to a server with canned answers. The goal is at most 1 ms more.

Run `python -m benchmarks.soap`.
"""

import asyncio
import tempfile
from functools import partial
from pathlib import Path

import zeep

from benchmarks.beside import one_call
from langchain_reach import Reach
from tests.support.service import Service
from tests.support.soap import answer, schema, wsdl

CONTENT = """<sequence><element name="line" maxOccurs="unbounded"><complexType><sequence>
  <element name="sku" type="string"/><element name="count" type="int"/><element name="price" type="decimal"/>
</sequence></complexType></element></sequence>"""
LINE = {"sku": "K2", "count": 3, "price": 19.99}


def main():
    with Service() as service, tempfile.TemporaryDirectory() as folder, Reach(store="memory://") as reach:
        path = Path(folder, "lines.wsdl")
        path.write_text(wsdl(schema(CONTENT), service.url))
        reach.add_target("lines", protocol="soap", wsdl=path, effect="read")
        client = zeep.Client(str(path))
        for sent, received, rounds in ((1, 1, 300), (1, 10_000, 5), (5_000, 1, 5)):
            service.on("POST /", answer("<line><sku>K2</sku><count>3</count><price>19.99</price></line>" * received))
            args = {"line": [LINE] * sent}
            bare, ours = partial(client.service.Put, **args), partial(reach.call, "Put", args)
            asyncio.run(one_call(f"{sent:,} lines out, {received:,} back", bare, ours, rounds))


if __name__ == "__main__":
    main()
