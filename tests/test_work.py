import threading
from functools import partial

import numpy as np
import pytest

from andon._arrays import blocks
from andon._work import run_all, run_blocks


@pytest.mark.parametrize("count", [0, 1, 63, 64, 1000])
@pytest.mark.parametrize("width", [0, 1, 7, 10**6])
def test_blocks_cover_every_row_once(count, width):
    rows = np.arange(count)
    parts = [rows[part] for part in blocks(count, width, cells=64, least=2)]
    assert [row for part in parts for row in part] == rows.tolist()
    assert all(len(part) >= 2 for part in parts[:-1])


def test_blocks_on_threads_come_back_in_order():
    starts = run_blocks(lambda rows: rows.start, 10**6, 50)
    assert len(starts) > 2
    assert starts == sorted(starts)


def test_a_worker_starts_no_threads_of_its_own():
    def task():
        return {threading.get_ident(), *run_all([threading.get_ident] * 4)}

    assert [len(threads) for threads in run_all([task] * 3)] == [1, 1, 1]


@pytest.mark.parametrize("n_tasks", [1, 5])
def test_progress_counts_every_task(n_tasks):
    told = []
    squares = run_all([partial(pow, n, 2) for n in range(n_tasks)], "", lambda *a: told.append(a))
    assert squares == [n * n for n in range(n_tasks)]
    assert told == [("", done, n_tasks) for done in range(n_tasks + 1)]
