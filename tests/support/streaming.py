"""A mock amplifier that streams noise over LSL in real time, from a thread of its own."""

import threading

import numpy as np
import pylsl

from support.amplifier import CAP, noise, outlet, unique

RATE = 250


class Amplifier:
    """Use it in a `with`. Clear `on` to silence it, and put channel indices in `flat` to flatten them."""

    def __init__(self, labels=CAP):
        self.name = unique("amp")
        self.on = True
        self.flat = []
        self._outlet = outlet(self.name, labels=labels, rate=RATE)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._stream)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        del self._outlet

    def _stream(self):
        eeg, start, sent = noise(60), pylsl.local_clock(), 0
        while not self._done.wait(0.1):
            due = int((pylsl.local_clock() - start) * RATE)
            chunk = np.take(eeg, range(sent, due), axis=0, mode="wrap")
            chunk[:, self.flat] = 0
            if self.on and len(chunk):
                self._outlet.push_chunk(chunk, start + (due - 1) / RATE)
            sent = due
