"""Functions for a worker process to run."""

import os
import signal


def process_id(progress):
    return os.getpid()


def divide_by_zero(progress):
    return 1 / 0


def be_killed(progress):
    os.kill(os.getpid(), signal.SIGKILL)
