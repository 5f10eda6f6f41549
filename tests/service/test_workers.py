"""The pool of worker processes."""

from contextlib import closing

import pytest

from rewp.common.errors import InputError
from rewp.service.jobs.workers import WorkerPool
from support import work


def test_a_worker_is_used_again_and_only_one_that_is_killed_is_blamed_on_memory(tmp_path):
    with closing(WorkerPool(tmp_path, lambda: False)) as pool:
        assert pool.run(work.process_id) == pool.run(work.process_id)
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            pool.run(work.divide_by_zero)
        with pytest.raises(InputError, match="memory"):
            pool.run(work.be_killed)
        assert pool.run(work.process_id)
