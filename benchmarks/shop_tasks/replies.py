"""Sparing a slow model server: a request is made once, and those that begin alike are sent one after another."""

import hashlib
import json
import threading
from contextlib import contextmanager

import httpx


class Replies(httpx.HTTPTransport):
    """Keeps each reply in a folder under its exact request, which is sound at temperature 0."""

    def __init__(self, folder):
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._changed = folder, threading.Condition()
        self._waiting, self._last, self._busy = [], None, False

    def handle_request(self, request):
        file = self._folder / hashlib.sha256(request.read()).hexdigest()
        if not file.exists():
            with self._turn(json.loads(request.content)["messages"][0]["content"]):
                response = super().handle_request(request)
                response.read()
            if not response.is_success:
                return response
            file.write_text(response.text, "utf-8")
        return httpx.Response(200, json=json.loads(file.read_text("utf-8")))

    @contextmanager
    def _turn(self, opening):
        """The server keeps its work on the last prompt's beginning, so a request that shares it goes first."""
        with self._changed:
            self._waiting.append(opening)
            self._changed.wait_for(
                lambda: not self._busy and (opening == self._last or self._last not in self._waiting)
            )
            self._waiting.remove(opening)
            self._last, self._busy = opening, True
        try:
            yield
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
