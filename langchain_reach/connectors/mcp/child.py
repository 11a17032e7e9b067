"""A server's process, and making sure that neither it nor anything it started outlives its use."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from subprocess import DEVNULL, PIPE
from typing import IO, cast

from langchain_reach.connectors.mcp.launch import Launch
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime.forks import reset_on_fork

_GRACE = 1.0

# Leads the server's process group, and ends it when its own input closes, which happens however this process ends.
# An exit handler would delay a script's exit, and never runs after a kill or in a multiprocessing worker.
_GUARD = "trap '' TERM HUP; read _; sleep 1; kill -s TERM 0; sleep 1; kill -s KILL 0"


class Child:
    """Making one starts the process. It blocks, and raises `ToolFailure`."""

    def __init__(self, launch: Launch) -> None:
        program = launch.program()
        self._guard: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._exited = threading.Event()
        try:
            if sys.platform != "win32":
                self._guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD],
                    stdin=PIPE,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    bufsize=0,
                    env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
                    process_group=0,
                )
        except FileNotFoundError:
            pass  # an image with no shell: the server is left to end when its input closes
        try:
            self._process = subprocess.Popen(
                [program, *launch.words[1:]],
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                bufsize=0,
                env=launch.env,
                cwd=launch.cwd,
                process_group=self._guard.pid if self._guard else None,
            )
        except OSError as error:
            self._sweep()
            raise ToolFailure(ErrorKind.UNAVAILABLE, f"Cannot start {program}: {error.strerror}.") from None
        pipes = (self._process.stdin, self._process.stdout, self._process.stderr)
        self.stdin, self.stdout, self.stderr = cast("tuple[IO[bytes], IO[bytes], IO[bytes]]", pipes)
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        """The process stays the parent's. Copies of its pipes would hide the parent's end from it."""
        for process in filter(None, (self._process, self._guard)):
            process.returncode = 0
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
        self._guard = None

    def wait(self) -> int:
        """Block until the server has exited, then end what it left running. Returns its exit code."""
        code = self._process.wait()
        self._exited.set()
        self._sweep()
        return code

    def insist(self) -> None:
        """End a server that does not exit after its input was closed. Blocks, while another thread is in `wait`."""
        if self._exited.wait(_GRACE):
            return
        with self._lock, contextlib.suppress(OSError):
            if self._guard:
                os.killpg(self._guard.pid, signal.SIGTERM)
            else:
                self._process.terminate()
        if not self._exited.wait(_GRACE):
            self._process.kill()

    def _sweep(self) -> None:
        # The group's number cannot pass to a stranger until the guard has been waited for.
        with self._lock:
            guard, self._guard = self._guard, None
        if guard:
            with guard, contextlib.suppress(OSError):
                os.killpg(guard.pid, signal.SIGKILL)
