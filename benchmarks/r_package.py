"""The R package beside mice with survey, and what crossing to Python adds.

    python -m benchmarks.r_package [SECTION ...] [--nhanes CSV] [--python VERSION]

`--nhanes` is the adults of NHANESraw (from the R package NHANES) as CSV. The section first_use runs
only when named, because reticulate downloads Python's libraries for it.
"""

import argparse
import json
import warnings
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pmmbridge as pb
from benchmarks.interfaces import survey
from benchmarks.timing import print_table
from parity.r_package import Workspace
from parity.record import CASES
from pmmbridge.r.environment import rscript

HERE = Path(__file__).parent
NHANES = (
    "Poverty TotChol Alcohol12PlusYr Sex Age Race1 Education MaritalStatus HomeOwn Work BMI "
    "Diabetes WTMEC2YR SDMVSTRA SDMVPSU"
)


def in_r(workspace, job, frame, *args):
    pb.io.write(frame, workspace.folder / "given.rds")
    return json.loads(workspace.script(HERE / "r_package.R", job, "given.rds", *args).stdout)


def nhanes(workspace, options):
    if not options.nhanes:
        raise SystemExit("The nhanes section needs --nhanes.")
    frame = pb.read(options.nhanes)[NHANES.split()]
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    runs = dict(zip(("first", "second"), in_r(workspace, "nhanes", frame), strict=True))
    theirs = float(rscript(HERE / "peers.R", "nhanes", workspace.folder / "given.rds"))
    print_table(
        ["NHANES, 20 files: run", *runs["first"], "seconds", "mice with survey", "times"],
        (
            [run, *steps.values(), sum(steps.values()), theirs, theirs / sum(steps.values())]
            for run, steps in runs.items()
        ),
    )


def crossing(workspace, options):
    added = in_r(workspace, "crossing", survey(100_000, seed=2027))
    print_table(["100,000 rows, 16 columns, as", "Seconds added, both ways"], added.items())


def first_use(workspace, options):
    case = CASES / "smooth_n90_weighted.rds"
    found = in_r(replace(workspace, python="managed"), "first_use", pb.read(case), options.python)
    stored = json.loads(case.with_suffix(".json").read_text())["SVM"]["estimate"]
    print(f"A first f_ML took {found['seconds']:.0f} s, and gave {found['estimate']}")
    if not found["is_new"] or abs(found["estimate"] - stored) > 1e-9:
        raise SystemExit(f"It should have given {stored}, in reticulate's own environment.")


SECTIONS = {section.__name__: section for section in (nhanes, crossing, first_use)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--nhanes")
    parser.add_argument("--python", default="3.12", help="the version for first_use")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder)).install()
        for name in options.sections or ["nhanes", "crossing"]:
            SECTIONS[name](workspace, options)


if __name__ == "__main__":
    main()
