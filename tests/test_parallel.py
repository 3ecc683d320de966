import os
import threading

import pytest
from joblib import parallel_config

from pmmbridge.parallel import cores, in_threads, in_workers


def places(is_light):
    """The process and the thread in which each task ran."""
    with cores(2):
        found = in_workers(lambda n: (n, os.getpid(), threading.get_ident()), range(6), is_light)
        numbers, processes, threads = zip(*found, strict=True)
    assert numbers == tuple(range(6))
    return set(processes), set(threads)


def test_only_heavy_work_leaves_this_thread():
    assert places(is_light=True) == ({os.getpid()}, {threading.get_ident()})
    processes, threads = places(is_light=False)
    assert processes == {os.getpid()}
    assert threading.get_ident() not in threads


@pytest.mark.parametrize("is_light", [True, False])
def test_the_users_backend_gets_all_work(is_light):
    with parallel_config("loky"):
        assert os.getpid() not in places(is_light)[0]


def test_work_in_a_thread_starts_no_more():
    def stays(_):
        return set(in_threads(lambda _: threading.get_ident(), range(3))) == {threading.get_ident()}

    with cores(2):
        assert in_threads(stays, range(3)) == [True] * 3
