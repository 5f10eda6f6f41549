import time

import numpy as np

from rewp.streams.files import open_recording
from rewp.streams.files.feed import ReplayFeed
from support.recordings import RATE, joined, noise, read_all, write_brainvision


def test_a_replay_gives_the_whole_file_no_faster_than_asked(tmp_path):
    path = write_brainvision(tmp_path / "a.vhdr", noise(), [(0, 1), (999, 2), (1000, 3), (1500, 4), (2499, 5)])
    feed, began = ReplayFeed(open_recording(path), 50), time.perf_counter()
    batches = list(iter(lambda: feed.pull(20, 0.01), None))
    assert time.perf_counter() - began >= 0.19
    whole, expected = joined(batches), read_all(path)
    np.testing.assert_allclose(whole.samples, expected.samples)
    np.testing.assert_array_equal(whole.stamps, expected.stamps)
    assert whole.markers == expected.markers
    for batch in batches:
        assert all(batch.stamps[0] <= marker.stamp <= batch.stamps[-1] + 1.01 / RATE for marker in batch.markers)


def test_a_pause_loses_nothing(tmp_path):
    feed = ReplayFeed(open_recording(write_brainvision(tmp_path / "a.vhdr", noise())), 100)
    first = feed.pull(10, 1)
    feed.hold(True)
    assert not len(feed.pull(10, 0.02).stamps)
    feed.hold(False)
    np.testing.assert_allclose(joined([first, *iter(lambda: feed.pull(None, 0.01), None)]).samples, noise())
