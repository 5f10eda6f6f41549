"""Heavy work runs in a process of its own, which yields to any live session."""

import contextlib
import multiprocessing
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import psutil

from ...common.errors import InputError
from ...common.progress import Progress, silent

Result = TypeVar("Result")


class Workers:
    def __init__(self, data: Path, someone_is_live: Callable[[], bool]) -> None:
        self._data, self._someone_is_live = data, someone_is_live
        self._processes: set[BaseProcess] = set()

    def run(self, work: Callable[..., Result], *arguments: Any, progress: Progress = silent) -> Result:
        """Call `work(*arguments, progress)` in a new process, and wait for it."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_main, args=(theirs, work, arguments), daemon=True)
        process.start()
        theirs.close()
        self._processes.add(process)
        try:
            while True:
                if self._someone_is_live() and process.pid:
                    _demote(process.pid)
                if not ours.poll(0.2):
                    continue
                match ours.recv():
                    case "progress", done, step:
                        progress(done, step)
                    case "refused", message:
                        raise InputError(self._without_paths(message))
                    case "failed", trace:
                        raise RuntimeError(f"The worker process raised an exception:\n{trace}")
                    case _, result:
                        return result
        except EOFError:
            raise InputError("The worker process was killed, perhaps for lack of memory. Try again.") from None
        finally:
            process.kill()
            process.join()
            ours.close()
            self._processes.discard(process)

    def close(self) -> None:
        for process in list(self._processes):
            process.kill()

    def _without_paths(self, message: str) -> str:
        """Users know their files by name. Where the server keeps them is not their concern."""
        return re.sub(re.escape(f"{self._data}{os.sep}") + r"\w+[\\/]\w+[\\/]?", "", message)


def _main(pipe: Any, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole group, and the server ends its workers.
    with contextlib.suppress(BrokenPipeError):
        try:
            pipe.send(("result", work(*arguments, lambda done, step: pipe.send(("progress", done, step)))))
        except (InputError, OSError) as error:
            pipe.send(("refused", str(error)))
        except MemoryError:
            pipe.send(("refused", "The machine ran out of memory. Close other programs, or give fewer runs."))
        except Exception:
            pipe.send(("failed", traceback.format_exc()))


def _demote(pid: int) -> None:
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform == "linux":
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        elif sys.platform == "win32":
            psutil.Process(pid).nice(psutil.IDLE_PRIORITY_CLASS)
        else:
            psutil.Process(pid).nice(19)
