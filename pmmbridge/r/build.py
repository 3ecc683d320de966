"""Builds the pinned environment. It runs as a script: `build.py FINISHED NOTICE SPEC...`.

The download has a process of its own so that Ctrl-C ends all of its threads, and so that it does
not need the event loop, which a notebook is already using.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path


def main(finished: Path, notice: str, specs: list[str]) -> None:
    """A conda environment cannot be moved into place, so the file `finished` marks a whole one."""
    from filelock import FileLock

    prefix = finished.parent
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not finished.exists():
            print(notice, file=sys.stderr, flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(prefix, specs))
            finished.touch()


async def _install(prefix: Path, specs: list[str]) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, execute_link_scripts=True, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    status = 1
    try:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
        status = 0
    except Exception as error:  # rattler's errors share no narrower base
        print(error, flush=True)
    finally:
        os._exit(status)  # rattler's threads panic if the interpreter shuts down under them
