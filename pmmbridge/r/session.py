"""One warm R process, started on first use and replaced if it dies."""

import atexit
import os
import pickle
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

from pmmbridge.errors import PmmError
from pmmbridge.r.environment import Installation, installation, reference_folder

HERE = Path(__file__).resolve().parent


class RError(PmmError):
    """R ran, and stopped with an error."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return f"R stopped: {self.message}"


class Worker:
    """A running `worker.py`, with a folder for its log and for R's temporary files."""

    def __init__(self, r: Installation) -> None:
        self.r = r
        self.folder = Path(mkdtemp(prefix="pmmbridge-r-"))
        reference = reference_folder()
        scripts = [reference / "reference.R", reference / "original.R", HERE / "serve.R"]
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [r.python, HERE / "worker.py", *r.options, *scripts],
                env={**r.variables(), "TMPDIR": str(self.folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C at an idle prompt is not meant for R
            )

    def ask(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdin
        assert self.process.stdout
        try:
            pickle.dump((name, arguments), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise PmmError(self._obituary()) from None

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:  # closes the pipes; a request may be half written
            self.process.wait()
        rmtree(self.folder, ignore_errors=True)

    def _obituary(self) -> str:
        status = self.process.wait()
        log = (self.folder / "log").read_text("utf-8", "replace")
        if "No module named 'rpy2'" in log:
            return (
                f"Your own R ({self.r.rscript}) needs rpy2. Run: {self.r.python} -m pip install "
                "rpy2. Or unset PMMBRIDGE_R to use the pinned R."
            )
        last_words = "\n".join(log.strip().splitlines()[-10:])
        return (
            f"R stopped unexpectedly (status {status}); it may have run out of memory. "
            f"The next call starts a new R.\n{last_words}"
        ).strip()


_lock = threading.Lock()
_worker: Worker | None = None


def call(name: str, /, **arguments: bytes | int | str | list[str]) -> tuple[Any, list[str]]:
    """The value and the warnings of an R function. Bytes arrive in R as a vector of doubles."""
    global _worker
    r = installation()
    with _lock:
        if _worker and (_worker.r != r or _worker.process.poll() is not None):
            stop()
        _worker = _worker or Worker(r)
        try:
            answer = _worker.ask(name, arguments)
        except BaseException:  # a crash or Ctrl-C: no later call may get this one's answer
            stop()
            raise
    if "missing" in answer:
        raise PmmError(
            f"The R at {r.rscript} lacks the package {answer['missing'][0]}. "
            "Install it there, or unset PMMBRIDGE_R to use the pinned R."
        )
    if "error" in answer:
        raise RError(answer["error"][0])
    return answer["value"], answer["warnings"]


@atexit.register
def stop() -> None:
    """End the R process, if there is one."""
    global _worker
    worker, _worker = _worker, None
    if worker:
        worker.stop()


def _forget() -> None:
    """A forked child must neither talk to its parent's R nor end it."""
    global _lock, _worker
    _lock, _worker = threading.Lock(), None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
