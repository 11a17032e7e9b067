"""The quick server, but some requests get a 503, a 429, a cut connection, half an answer or none."""

import asyncio
import random

from benchmarks.quick_server import Answering, answer, serve

FAULT_SHARE = 0.03
_REFUSAL = b"HTTP/1.1 %d No\r\nRetry-After: 0\r\nContent-Length: 2\r\n\r\nno"
_random = random.Random(0)


class Faulty(Answering):
    def reply(self, head):
        if _random.random() > FAULT_SHARE:
            super().reply(head)
            return
        fault = _random.choices([503, 429, "cut", "half", "silence"], [8, 4, 4, 4, 1])[0]
        if isinstance(fault, int):
            self.transport.write(_REFUSAL % fault)
        elif fault != "silence":
            self.transport.write(answer(0)[:-20] if fault == "half" else b"")
            self.transport.close()


if __name__ == "__main__":
    asyncio.run(serve(Faulty))
