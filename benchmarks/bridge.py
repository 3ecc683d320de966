"""What a warm call through the bridge adds to the computing time, in both directions.

python -m benchmarks.bridge
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from parity.samples import draw
from pmmbridge import r
from pmmbridge.r.environment import reference_folder, rscript

REPEATS = 21
# Reg, because it sends a score for every row back; Naive would return one number.
METHOD = "Reg"
TIMER = """
given <- commandArgs(TRUE)
reticulate::use_python(given[1], required = TRUE)
source(given[2])
dat <- matrix(readBin(given[3], "double", file.size(given[3]) / 8), ncol = 7)
clock <- reticulate::py_run_string("
import time, pmmbridge
def timed(*args, untimed=pmmbridge.f_ML, **options):
    global seconds
    started = time.perf_counter()
    result = untimed(*args, **options)
    seconds = time.perf_counter() - started
    return result
pmmbridge.f_ML = timed
")
seconds <- replicate(as.integer(given[5]), {
  started <- Sys.time()
  f_ML(dat, given[4])
  as.numeric(Sys.time() - started, units = "secs") - clock$seconds
})
cat(median(seconds))
"""


def python_to_r(matrix):
    """The whole call, less R's own computing time."""
    added = []
    for _ in range(REPEATS):
        started = perf_counter()
        result = r.f_ML(matrix, METHOD, original="")
        added.append(perf_counter() - started - result.r_seconds)
    return median(added)


def r_to_python(matrix):
    """The whole call in R, less Python's own computing time."""
    with TemporaryDirectory() as folder:
        script, data = Path(folder, "timer.R"), Path(folder, "doubles")
        script.write_text(TIMER)
        matrix.T.tofile(data)
        source = reference_folder() / "pmmbridge.R"
        return float(rscript(script, sys.executable, source, data, METHOD, REPEATS))


if __name__ == "__main__":
    print(f"Added by the bridge to {METHOD}, median of {REPEATS} calls")
    print(f"{'rows':>8} {'Python to R':>14} {'R to Python':>14}")
    for rows in (500, 100_000):
        matrix = draw(1, (rows, rows), rounded=False)
        added = (1000 * direction(matrix) for direction in (python_to_r, r_to_python))
        print(f"{rows:>8,}", *(f"{milliseconds:>11.1f} ms" for milliseconds in added))
