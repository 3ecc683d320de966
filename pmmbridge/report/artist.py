"""The process that draws a report's images. They need matplotlib settings, and those are global."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pmmbridge.report.data import Chart

Artist = Callable[[Sequence[Chart]], Iterator[str]]
"""Gives each chart as the address of an image. It can be called once."""


@contextmanager
def artist() -> Iterator[Artist]:
    """Start the process. It loads matplotlib while the caller works out what to draw."""
    variables = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "MPLBACKEND": "agg",
    }
    command, pipe = [sys.executable, "-P", "-m", f"{__package__}.figures"], subprocess.PIPE

    def images(charts: Sequence[Chart]) -> Iterator[str]:
        assert process.stdin is not None
        with process.stdin:
            pickle.dump(charts, process.stdin)
        yield from (line.decode().strip() for line in process.stdout or ())
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, command)

    # In its own session, Ctrl-C reaches only the caller, which then ends it without a traceback.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=variables, start_new_session=True
    ) as process:
        try:
            yield images
        finally:
            process.kill()
