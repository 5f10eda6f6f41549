"""A bounded pool of worker processes for heavy work, which yield the CPU to any live session."""

import contextlib
import gc
import multiprocessing
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import psutil

from ...common.errors import BusyError, InputError
from ...common.progress import Progress, silent
from ...schema.limits import MAX_WORKERS

IDLE_SECONDS = 60.0
"""How long one finished worker is kept for the next request. A new one spends a second or two on imports."""
POLL_SECONDS = 0.2
"""How soon a busy worker's priority is lowered after a session starts."""

Result = TypeVar("Result")


class WorkerPool:
    """Runs at most `MAX_WORKERS` functions at once, each in a process of its own. Further callers wait their turn."""

    def __init__(self, data: Path, any_session_live: Callable[[], bool]) -> None:
        self._data = data
        self._any_session_live = any_session_live
        self._slots = threading.Semaphore(MAX_WORKERS)
        self._lock = threading.Lock()
        self._busy: set[_Worker] = set()
        self._idle: _Worker | None = None
        self._closed = False

    def run(self, work: Callable[..., Result], *arguments: Any, progress: Progress = silent) -> Result:
        """Call `work(*arguments, progress)` in a worker and return its result. All of these must be picklable."""
        with self._slots:
            worker, reusable = self._acquire(), False
            try:
                outcome, value = worker.call(work, arguments, progress, self._any_session_live)
                reusable = outcome != "failed"
            except (EOFError, ConnectionError):
                cause = "the service is shutting down" if self._closed else "perhaps for lack of memory"
                raise InputError(f"The worker process was killed, {cause}. Try again.") from None
            finally:
                self._release(worker, reusable)
        if outcome == "refused":
            raise InputError(self._without_paths(value))
        if outcome == "failed":
            raise RuntimeError(f"The worker process raised an exception:\n{value}")
        return value

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.process.kill()
        self._retire(self._idle)

    def _acquire(self) -> "_Worker":
        with self._lock:
            if self._closed:
                raise BusyError("The service is shutting down.")
            worker, self._idle = self._idle, None
            # A process cannot regain its priority, so a lowered one is of use only while it would be lowered anyway.
            if worker and (not worker.process.is_alive() or (worker.lowered and not self._any_session_live())):
                worker.stop()
                worker = None
            worker = worker or _Worker()
            worker.expiry.cancel()
            self._busy.add(worker)
            return worker

    def _release(self, worker: "_Worker", reusable: bool) -> None:
        with self._lock:
            self._busy.remove(worker)
            if reusable and not self._idle and not self._closed:
                self._idle = worker
                worker.expiry = threading.Timer(IDLE_SECONDS, self._retire, [worker])
                worker.expiry.start()
                return
        worker.stop()

    def _retire(self, worker: "_Worker | None") -> None:
        with self._lock:
            if worker and worker is self._idle:
                self._idle = None
                worker.stop()

    def _without_paths(self, message: str) -> str:
        """Remove the data folder from a message. Users know their files by name, not by where the server keeps them."""
        return re.sub(re.escape(f"{self._data}{os.sep}") + r"\w+[\\/]\w+[\\/]?", "", message)


class _Worker:
    """One process, and the pipe over which it takes calls."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve_calls, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self.lowered = False
        self.expiry = threading.Timer(IDLE_SECONDS, self.stop)

    def call(
        self, work: Callable[..., Any], arguments: tuple[Any, ...], progress: Progress, must_yield: Callable[[], bool]
    ) -> tuple[str, Any]:
        """Returns ("done", the result), ("refused", a message for the user) or ("failed", a traceback)."""
        self._lower_if(must_yield())
        self._pipe.send((work, arguments))
        while True:
            if self._pipe.poll(POLL_SECONDS):
                outcome, value = self._pipe.recv()
                if outcome != "progress":
                    return outcome, value
                progress(*value)
            self._lower_if(must_yield())

    def stop(self) -> None:
        self.expiry.cancel()
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def _lower_if(self, needed: bool) -> None:
        """Give the process the lowest priority that the system has."""
        if not needed or self.lowered or not (pid := self.process.pid):
            return
        self.lowered = True
        with contextlib.suppress(psutil.Error, OSError):
            if sys.platform == "linux":
                os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
            else:
                psutil.Process(pid).nice(psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else 19)


def _serve_calls(pipe: Any) -> None:
    """The worker's main loop. It ends by itself if the server is killed, because the pipe then closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole group, and the server ends its workers.
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            work, arguments = pipe.recv()
            outcome = _attempt(work, arguments, lambda done, step: pipe.send(("progress", (done, step))))
            gc.collect()  # This closes any file that is still open, which Windows would refuse to delete.
            pipe.send(outcome)


def _attempt(work: Callable[..., Any], arguments: tuple[Any, ...], progress: Progress) -> tuple[str, Any]:
    try:
        return "done", work(*arguments, progress)
    except (InputError, OSError) as error:
        return "refused", str(error)
    except MemoryError:
        return "refused", "The machine ran out of memory. Close other programs, or give fewer runs."
    except Exception:
        return "failed", traceback.format_exc()
