"""Time each reader and writer beside the library that it stands on.

python -m benchmarks.files [ROWS ...]

The library does the bare job on the same file or table, with its own defaults. A CSV file with
quotes is also timed against the setting without which pyarrow fails on a line break in a cell.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyreadr
import pyreadstat
import rdata

from benchmarks.timing import print_table, seconds
from pmmbridge.io import read, write

EXCEL_ROWS = 50_000


def survey(rows):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "stratum": rng.integers(1, 40, rows),
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "age": rng.integers(18, 90, rows),
            "income": np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(10, 1, rows).round(2)),
            "bmi": rng.normal(27, 5, rows).round(1),
            "score": rng.normal(size=rows),
            "weight": rng.uniform(50, 900, rows),
        }
    )


def writers(frame):
    """Each ending that we write, with its library and the library's own call."""
    plain = frame.astype({"region": object})  # rdata cannot write Arrow's text
    return {
        ".rds": ("rdata", lambda path: rdata.write_rds(path, plain)),
        ".csv": ("pyarrow", lambda path: pyarrow.csv.write_csv(pa.table(frame), path)),
        ".parquet": ("pyarrow", lambda path: pq.write_table(pa.table(frame), path)),
        ".sav": ("pyreadstat", partial(pyreadstat.write_sav, frame)),
        ".dta": ("pyreadstat", partial(pyreadstat.write_dta, frame)),
        ".xpt": ("pyreadstat", partial(pyreadstat.write_xport, frame)),
        ".xlsx": ("XlsxWriter", partial(frame.to_excel, engine="xlsxwriter", index=False)),
    }


def read_csv(path, **parsing):
    return pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(**parsing)).to_pandas()


READERS = [
    (".rds", "rdata", rdata.read_rds),
    (".rds", "pyreadr", pyreadr.read_r),
    (".unquoted.csv", "pyarrow", read_csv),
    (".csv", "pyarrow", read_csv),
    (".csv", "pyarrow, newlines_in_values", partial(read_csv, newlines_in_values=True)),
    (".parquet", "pyarrow", lambda path: pq.read_table(path).to_pandas()),
    (".sav", "pyreadstat", pyreadstat.read_sav),
    (".dta", "pyreadstat", pyreadstat.read_dta),
    (".xpt", "pyreadstat", pyreadstat.read_xport),
    (".sas7bdat", "pyreadstat", pyreadstat.read_sas7bdat),
    (".xlsx", "calamine", partial(pd.read_excel, engine="calamine")),
]


def compare(job, rows, library, ours, theirs):
    our_time, their_time = seconds(ours), seconds(theirs)
    return job, f"{rows:,}", our_time, library, their_time, our_time / their_time


def measure(rows, folder):
    whole = survey(rows)
    tables = {".xlsx": whole[:EXCEL_ROWS]}
    for kind in writers(whole[:0]):
        frame = tables.get(kind, whole)
        library, call = writers(frame)[kind]
        ours = partial(write, frame, folder / f"a{kind}")
        theirs = partial(call, folder / f"b{kind}")
        yield compare(f"write {kind}", len(frame), library, ours, theirs)
        carried = partial(write, read(folder / f"a{kind}"), folder / f"c{kind}")
        if library != "rdata":  # which takes most of a minute
            yield compare(f"write {kind} as read", len(frame), library, carried, theirs)
    pyreadstat.write_sas7bdat(whole, folder / "a.sas7bdat")
    whole.to_csv(folder / "a.unquoted.csv", index=False)
    for kind, library, call in READERS:
        path = folder / f"a{kind}"
        ours = partial(read, path, engine="pyreadr" if library == "pyreadr" else "rdata")
        count = len(tables.get(kind, whole))
        yield compare(f"read {kind}", count, library, ours, partial(call, path))


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [1_000, 500_000]
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Job", "Rows", "pmmbridge, s", "Library", "Library, s", "Ratio"],
            (row for size in sizes for row in measure(size, Path(folder))),
        )
