"""Replicates: their random streams, and running them here, on all cores or on a cluster."""

import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from pmmbridge.errors import PmmError, import_extra, warn
from pmmbridge.parallel import cores, progress, serial_algebra, silent
from pmmbridge.simulation.methods import Method

# Warning filters and BLAS's thread count belong to the process, so its threads take turns.
_ONE_AT_A_TIME = RLock()


def sample_stream(seed: int, replicate: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replicate, 0)))


def method_seed(seed: int, replicate: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(replicate, 1)).generate_state(1)[0])


def described(error: Exception) -> str:
    return str(error) if isinstance(error, PmmError) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class Attempt:
    """What one method made of one sample. It has either an estimate or an error."""

    replicate: int
    method: str
    seconds: float
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    error: str | None = None
    warning: str | None = None


@dataclass(frozen=True, eq=False)
class Replicate:
    """All that a worker needs. The population stays behind, however large it is."""

    number: int
    sample: pd.DataFrame | str
    """Or why it could not be drawn."""
    seed: int
    methods: tuple[Method, ...]

    def run(self) -> list[Attempt]:
        if isinstance(self.sample, str):
            return [Attempt(self.number, each.name, 0, error=self.sample) for each in self.methods]
        with _ONE_AT_A_TIME, silent():
            return [self._apply(method, self.sample) for method in self.methods]

    def _apply(self, method: Method, sample: pd.DataFrame) -> Attempt:
        found: dict[str, Any]
        with warnings.catch_warnings(record=True) as caught, serial_algebra():
            warnings.simplefilter("always", UserWarning)
            start = time.perf_counter()
            try:
                estimate, lower, upper = method(sample, method_seed(self.seed, self.number))
                found = {"estimate": estimate, "lower": lower, "upper": upper}
            except Exception as error:
                found = {"error": described(error)}
            seconds = time.perf_counter() - start
        warning = str(caught[0].message) if caught else None
        return Attempt(self.number, method.name, seconds, warning=warning, **found)


def run_all(
    replicates: Iterable[Replicate], count: int, label: str, n_jobs: int, scheduler: object = None
) -> Generator[list[Attempt], None, None]:
    """Each replicate's attempts, as soon as they are ready. Samples are drawn only as needed."""
    with ExitStack() as stack:
        stack.enter_context(cores(n_jobs))
        if not count:
            return
        if scheduler is not None:
            stack.enter_context(_cluster(scheduler))
            n_jobs = -1
        advance = stack.enter_context(progress(label, count))
        parallel = Parallel(n_jobs, return_as="generator_unordered", max_nbytes=None)
        try:
            for attempts in parallel(delayed(Replicate.run)(each) for each in replicates):
                yield attempts
                advance(1)
        except BrokenExecutor as error:
            raise PmmError(
                "A worker process died, as one does when memory runs out. Try fewer cores. A "
                "study with a checkpoint resumes where it stopped."
            ) from error


@contextmanager
def _cluster(scheduler: object) -> Iterator[None]:
    distributed = import_extra("distributed", "dask", "A study on a cluster")
    with ExitStack() as stack:
        client: Any = scheduler
        if not isinstance(scheduler, distributed.Client):
            try:
                client = stack.enter_context(distributed.Client(scheduler))
            except (OSError, TypeError, ValueError) as error:
                raise PmmError(
                    f"Cannot use the Dask scheduler {scheduler!r}: {error}. Give the address "
                    "that `dask scheduler` prints."
                ) from error
        if max(client.nthreads().values(), default=1) > 1:
            warn(
                "A Dask worker runs one replicate at a time, so its other threads will wait. "
                "Start workers with --nthreads 1 and one process for each core."
            )
        with parallel_config("dask", client=client):
            yield
