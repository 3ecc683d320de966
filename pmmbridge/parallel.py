"""Threads and progress bars. Neither ever changes an answer."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache, partial
from operator import call
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from pmmbridge.errors import PmmError, argument

Task = TypeVar("Task")
Done = TypeVar("Done")
Other = TypeVar("Other")

_cores = ContextVar("cores", default=1)
_silent = ContextVar("silent", default=False)


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def cores(n_jobs: int) -> AbstractContextManager[None]:
    """Let `in_threads` use `n_jobs` cores within this block; -1 is all, as in scikit-learn."""
    if not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise PmmError(
            f"{argument('n_jobs')} must be a number of cores, or -1 for all, not {n_jobs!r}."
        )
    return _setting(_cores, n_jobs)


def in_threads(work: Callable[[Task], Done], tasks: Sequence[Task]) -> list[Done]:
    """`work` on each task, in order. Work that is already in a thread starts no more."""
    return list(map(work, tasks) if _is_serial(tasks) else _threaded(work, tasks))


def in_workers(
    work: Callable[[Task], Done], tasks: Sequence[Task], is_light: bool
) -> Iterator[Done]:
    """As `in_threads`, for work that pickles, and so can go to the user's own joblib backend.

    Without one, light work stays in this thread, and does not queue for the interpreter's lock.
    """
    if _is_serial(tasks):
        return map(work, tasks)
    if _has_own_backend():
        from joblib import Parallel, delayed

        workers = Parallel(_cores.get(), return_as="generator")
        return workers(delayed(_serially)(work, task) for task in tasks)
    return map(work, tasks) if is_light else _threaded(partial(_serially, work), tasks)


def both(here: Callable[[], Done], aside: Callable[[], Other]) -> tuple[Done, Other]:
    """Two results. Given a second core, `aside` runs in another thread while `here` runs."""
    if _cores.get() == 1:
        return here(), aside()
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(copy_context().run, lambda: _serially(call, aside))
        return here(), later.result()


def _is_serial(tasks: Sequence) -> bool:
    return len(tasks) < 2 or _cores.get() == 1


def _threaded(work: Callable[[Task], Done], tasks: Sequence[Task]) -> Iterator[Done]:
    with cores(1):
        inside = copy_context()
    pool = ThreadPoolExecutor(_thread_count(_cores.get()))
    try:
        yield from pool.map(lambda task: inside.copy().run(work, task), tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def _has_own_backend() -> bool:
    """Whoever has chosen one has imported joblib, so the others need not wait for that."""
    if joblib := sys.modules.get("joblib"):
        backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        return not isinstance(backend, joblib.parallel.ThreadingBackend)
    return False


def _serially(work: Callable[[Task], Done], task: Task) -> Done:
    with cores(1), silent(), serial_algebra():
        return work(task)


@lru_cache
def _thread_count(n_jobs: int) -> int:
    from joblib import cpu_count  # it respects a container's share of the machine

    return n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1)


def serial_algebra() -> AbstractContextManager[object]:
    """Hold BLAS to one thread: its sums depend on the thread count, and ours must not."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries is slow, and only an import can add one."""
    return ThreadpoolController()


def silent() -> AbstractContextManager[None]:
    """Show no progress bar within this block."""
    return _setting(_silent, True)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. Only the outermost shows, and only on a terminal."""
    if _silent.get() or not (sys.stderr and sys.stderr.isatty()):
        yield lambda steps: None
        return
    from tqdm import tqdm

    with silent(), tqdm(desc=label, total=total, leave=False) as bar:
        yield bar.update
