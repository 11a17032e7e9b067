"""The thread that serves a store. It takes all waiting changes at once, so they share a disk sync or a round trip."""

import atexit
import sys
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import groupby
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import uuid4

from langchain_reach.core.errors import StoreError
from langchain_reach.runtime.forks import inherited, reset_on_fork
from langchain_reach.stores.base import Store, Transaction
from langchain_reach.stores.draft import Change, Outcome, promise

T = TypeVar("T")


class Backend(ABC):
    """The blocking half of a store or a log. Only the worker's thread calls it."""

    #: Seconds without work after which `tend` is called; None for never.
    tend_every: float | None = None

    @abstractmethod
    def close(self) -> None: ...

    def tend(self) -> None:  # noqa: B027
        """Look after connections."""


B = TypeVar("B", bound=Backend)


class _Job(NamedTuple):
    work: Callable[..., Any] | None  # None closes the backend
    commit: "Callable[[list[_Job]], None] | None"  # for a change: takes it with the changes next to it
    future: Future[Any]
    since: float


class StoreBackend(Backend):
    """A backend that takes changes."""

    def __init__(self) -> None:
        self.owner = uuid4().hex

    @abstractmethod
    def apply(self, changes: Sequence[Change], since: float) -> list[Outcome]:
        """Commit changes, the oldest of which has waited `since` that monotonic time, or raise `StoreError`."""

    def commit(self, jobs: list[_Job]) -> None:
        try:
            outcomes = self.apply([job.work for job in jobs if job.work is not None], jobs[0].since)
        except Exception as error:
            message = str(error) if isinstance(error, StoreError) else f"The store failed: {type(error).__name__}."
            outcomes = [Outcome(error=StoreError(message)) for _ in jobs]  # one each, as raising adds to a traceback
        for job, outcome in zip(jobs, outcomes, strict=True):
            outcome.deliver(job.future)


S = TypeVar("S", bound=StoreBackend)


class Worker(Generic[B]):
    """Its thread runs from the first job until a close. It holds no reference to the store, which can be collected."""

    def __init__(self, backend: B) -> None:
        self.backend = backend
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._lock = threading.RLock()  # the collector may finalise a call, which submits, inside a locked block

    def send(self, work: Callable[..., T], commit: Callable[[list[_Job]], None] | None = None) -> Future[T]:
        """Queue a change with what commits it, or a function of no arguments that runs between changes."""
        job = _Job(work, commit, promise(), time.monotonic())
        with self._lock:
            self._jobs.put(job)
            if self._thread is None:
                self._start()
        if _exit.begun:  # nothing will flush it later
            self.close()
        return job.future

    def flush(self) -> None:
        """Wait for what was queued so far."""
        if self._thread not in (None, threading.current_thread()):
            self.send(lambda: None).result()

    def stop(self) -> Future[None]:
        """Queue a close. Takes no lock, so a finaliser may call it."""
        job = _Job(None, None, promise(), 0)
        self._jobs.put(job)
        return job.future

    def close(self) -> None:
        with self._lock:
            thread = self._thread
            if thread is None:
                return
            closed = self.stop()
        if thread is not threading.current_thread():
            closed.result()
            if self._thread is not thread:
                thread.join()

    def _start(self) -> None:
        _exit.watch(self)
        self._thread = threading.Thread(target=self._serve, name="reach-store", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # from Python 3.12, no thread starts in an exit handler
            self._thread = threading.current_thread()
            self.stop()
            self._serve()

    def _serve(self) -> None:
        while self._take():
            pass

    def _take(self) -> bool:
        """Do the waiting jobs; False once closed. They are local here, so an idle thread keeps none alive."""
        try:
            jobs = [self._jobs.get(timeout=self.backend.tend_every)]
        except Empty:
            with suppress(Exception):  # the next change meets the fault and reports it
                self.backend.tend()
            return True
        jobs += [self._jobs.get() for _ in range(self._jobs.qsize())]
        closing = jobs.pop() if jobs[-1].work is None else None
        for commit, group in groupby(jobs, lambda job: job.commit):
            if commit:
                commit(list(group))
            else:
                for job in group:
                    _attempt(job.work or self.backend.close).deliver(job.future)
        if closing is None:
            return True
        outcome = _attempt(self.backend.close)
        with self._lock:
            more = not self._jobs.empty()
            if not more:
                self._thread = None
        outcome.deliver(closing.future)
        return more


def _attempt(work: Callable[[], Any]) -> Outcome:
    try:
        return Outcome(work())
    except Exception as error:
        return Outcome(error=error)


class _Exit:
    """Finishes what was submitted when the process ends."""

    def __init__(self) -> None:
        self.reset_after_fork()
        reset_on_fork(self)
        atexit.register(self._flush)

    def reset_after_fork(self) -> None:
        self.begun = False
        self._hooked = False
        self._workers: dict[int, weakref.ref[Worker[Any]]] = {}

    def watch(self, worker: Worker[Any]) -> None:
        workers, key = self._workers, id(worker)
        workers[key] = weakref.ref(worker, lambda _: workers.pop(key, None))
        # A child of multiprocessing skips exit handlers, but runs that module's own finalisers.
        if not self._hooked and "multiprocessing.util" in sys.modules:
            from multiprocessing import parent_process, util

            if parent_process() is not None:
                self._hooked = True
                util.Finalize(None, self._flush, exitpriority=-100)

    def _flush(self) -> None:
        self.begun = True
        for reference in self._workers.copy().values():
            if worker := reference():
                worker.close()


_exit = _Exit()


class HasWorker(Generic[B]):
    """Keeps a worker for as long as it lives itself. A forked child gets a new one, with a new backend."""

    def __init__(self, backend: Callable[[], B]) -> None:
        self._new_backend = backend
        self._hire()
        reset_on_fork(self)

    def _hire(self) -> None:
        self._worker = Worker(self._new_backend())
        self._dismiss = weakref.finalize(self, self._worker.stop)
        self._dismiss.atexit = False

    def reset_after_fork(self) -> None:
        self._dismiss.detach()
        inherited.append(self._worker)
        self._hire()

    def close(self) -> None:
        self._worker.close()


class WorkerStore(HasWorker[S], Store):
    """A store whose backend is served by a worker."""

    @property
    def owner(self) -> str:
        return self._worker.backend.owner

    def submit(self, change: Callable[[Transaction], T]) -> Future[T]:
        return self._worker.send(change, self._worker.backend.commit)
