"""Writes the log from a thread of its own, so that a paused terminal or a full pipe stops no thread that logs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

MAX_WAITING_LINES = 10_000
"""While the log cannot be written, lines past this many are dropped. These take about 10 MB."""


@contextmanager
def queued_logging(level: str) -> Iterator[None]:
    """Send the log and Python's warnings to standard error. On leaving, wait until every line is written."""
    queue: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handler = QueueHandler(queue)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    handler.addFilter(lambda _: queue.qsize() < MAX_WAITING_LINES)
    logging.getLogger().addHandler(handler)
    logging.getLogger("rewp").setLevel(level.upper())
    logging.captureWarnings(True)
    listener = QueueListener(queue, logging.StreamHandler())
    listener.start()
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        listener.stop()
