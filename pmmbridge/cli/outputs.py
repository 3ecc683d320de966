"""The files that a job writes."""

import sys
from collections.abc import Callable
from itertools import combinations

from pmmbridge.cli.options import Given
from pmmbridge.errors import PmmError
from pmmbridge.io import check_writable, same_file
from pmmbridge.results import release


def check(given: Given) -> None:
    """Refuse, before the long work, a file that could not or must not be written."""
    kinds = ("output", "tables", "report", "release", "sensitivity_plot")
    outputs = [given[name] for name in kinds if name in given]
    if "release" in given:
        outputs.append(release.note_path(given["release"]))
    inputs = [given["file"], *given.get("join", ()), *filter(None, map(given.get, ("job", "keep")))]
    for output in outputs:
        if any(same_file(output, path) for path in inputs):
            raise PmmError(f"Cannot write {output}: it is an input of this job. Use another name.")
    if any(same_file(*pair) for pair in combinations(outputs, 2)):
        raise PmmError("Two outputs are the same file. Give each its own name.")
    for name in given.keys() & {"output", "tables"}:
        check_writable(given[name], given.get("overwrite", False))
    if "release" in given:
        release.check_path(given["release"], given.get("overwrite", False))
        release.check_options(given.get("layout", "replicates"), given.get("release_m"))
    for name in given.keys() & {"report", "sensitivity_plot"}:
        from pmmbridge.report.page import check_path

        check_path(given[name], given.get("overwrite", False), name.removeprefix("sensitivity_"))


def save(given: Given, option: str, write: Callable[..., object], **named: str) -> None:
    """Write the option's file, if there is one. `named` gives the option behind each argument."""
    if option in given:
        arguments = {key: given[name] for key, name in named.items() if name in given}
        write(given[option], overwrite=given.get("overwrite", False), **arguments)
        print(f"Wrote {given[option]}{' and its note' * (option == 'release')}", file=sys.stderr)
