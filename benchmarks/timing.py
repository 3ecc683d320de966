"""What every benchmark shares: a clock, a table, and the jobs of peers.R."""

import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median

from pmmbridge.r.environment import rscript

in_r = partial(rscript, Path(__file__).with_name("peers.R"))


def seconds(work: Callable[[], object], budget: float = 1.5) -> float:
    """The median wall time of up to 25 runs: as many as start within `budget` seconds."""
    times = []
    while len(times) < 25 and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def keep_bytecode(folder: Path) -> None:
    """Let new processes compile each module only once, as they do for a user.

    Under PYTHONDONTWRITEBYTECODE, a library that uv installed is compiled at every start.
    """
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")


def print_table(header: list[str], rows: Iterable[Iterable]) -> None:
    """In Markdown, a row at a time."""
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
    print()
