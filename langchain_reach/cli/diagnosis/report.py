"""What each layer of one endpoint showed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "failed", "skipped"]


@dataclass(frozen=True)
class Layer:
    layer: str
    status: Status
    seconds: float
    detail: str
    fix: str | None


class Report:
    """A layer's time is that since the one before it. `clean` takes credentials out of text."""

    def __init__(self, target: str, endpoint: str | None, clean: Callable[[str], str]) -> None:
        self.target, self.endpoint = target, endpoint
        self.layers: list[Layer] = []
        self._clean, self._since = clean, time.perf_counter()

    @property
    def failed(self) -> str | None:
        return next((each.layer for each in self.layers if each.status == "failed"), None)

    def add(self, layer: str, status: Status, detail: str, fix: str | None = None) -> None:
        now = time.perf_counter()
        self.layers.append(Layer(layer, status, now - self._since, self._clean(detail)[:1000], fix))
        self._since = now
