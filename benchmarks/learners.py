"""Times the learners, beside glmnet and keras.fit where they do the same job.

python -m benchmarks.learners [--section sizes|narrow|wide|networks] [--every-network]

It prints Markdown tables of wall time. `narrow` and `wide` need the extra `r`.
"""

import argparse
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pmmbridge as pb
from benchmarks.timing import keep_bytecode, print_table, seconds
from pmmbridge.learners import LEARNERS, make_learner
from pmmbridge.learners.networks.architectures import ARCHITECTURES
from pmmbridge.parallel import cores
from pmmbridge.pipeline import Scoring, score
from pmmbridge.r.environment import rscript
from pmmbridge.sample import Sample

SMALLEST_NETWORK = "DNN-3L-50N"
BUDGET = 0.5
"""Seconds of repeats for one figure. Anything slower, such as keras.fit, runs once."""

GLMNET = """
given <- commandArgs(TRUE)
table <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), 600, byrow = TRUE)
y <- table[, 1]; w <- table[, 2]; x <- table[, -(1:2)]
invisible(glmnet::cv.glmnet(x[, 1:5], y, w, family = given[2]))  # to warm up
set.seed(1)
for (count in as.integer(given[-(1:4)])) {
  times <- c()
  while (length(times) < 25 && sum(times) < as.numeric(given[4])) times <- c(times, system.time(
    glmnet::cv.glmnet(x, y, w, family = given[2], alpha = as.numeric(given[3]), nlambda = count)
  )[["elapsed"]])
  cat(median(times), "")
}
"""
COLD = """
import time
from benchmarks.learners import *
started = time.perf_counter()
{}
print(time.perf_counter() - started)
"""


def warm(work):
    """The time after one run that pays for imports and compilation."""
    work()
    return seconds(work, BUDGET)


def cold(statement):
    """The time in a new process that has imported only the package."""
    command = [sys.executable, "-c", COLD.format(statement)]
    subprocess.check_output(command)  # compiles the modules
    return float(subprocess.check_output(command))


def m2(count):
    """A sample of the paper's scenario M2, of which half responds."""
    return pb.gedata(B=1, N=max(20_000, count), n=count, id_m=2)[0][:, :, 0]


def sparse_samples(predictors):
    """600 rows with a sparse truth: the outcome, and the response."""
    rng = np.random.default_rng(1)
    x, w = rng.normal(size=(600, predictors)), rng.lognormal(0, 0.3, 600)
    y = x[:, :5] @ [1, -1, 0.8, 0.6, 0.5] + 1.3 * rng.normal(size=600)
    responds = 0.5 + x[:, :3] @ [0.8, -0.6, 0.5] > rng.logistic(size=600)
    everyone = np.ones(600, bool)
    return Sample(x, y, everyone, w), Sample(x, 1.0 * responds, everyone, w)


def both_scad_models():
    """The fits behind cross-fitted AIPW: each is tuned on 5 folds, fitted and refitted on 5."""
    complete, response = sparse_samples(1_000)
    with cores(-1):
        for sample in (replace(complete, observed=response.y == 1), response):
            probability = sample is response
            score(sample, Scoring(make_learner("scad", probability=probability), 1))


def sizes(every_network):
    print("Seconds to tune on 5 folds, fit and score on M2, warm and with no out-of-fold refits.\n")
    print_table(["Learner", "500 rows", "50,000 rows"], _size_rows(every_network))


def _size_rows(every_network):
    tables = [m2(500), m2(50_000)]
    small, large = (Sample(t[:, 2:6], t[:, 0], t[:, 1] == 1, t[:, 6]) for t in tables)
    for name in LEARNERS:
        optional = name.startswith(("DNN", "DL")) and name != SMALLEST_NETWORK and not every_network
        if optional and name.startswith("DNN"):
            continue
        scoring = Scoring(make_learner(name), 1, out_of_fold=False)
        with cores(-1):
            on_small = warm(partial(score, small, scoring))
            too_slow = optional or name == "svm"
            on_large = "not run" if too_slow else seconds(partial(score, large, scoring), BUDGET)
        yield name, on_small, on_large


def wide():
    penalised(1_000)
    print(f"Both SCAD models of cross-fitted AIPW, cold: {cold('both_scad_models()'):.3g} s\n")


def penalised(predictors):
    shape = f"600 rows by {predictors:,} predictors"
    print(f"Seconds for 10-fold tuning and the fit at {shape}, on one core.\n")
    print_table(
        ["Learner", "Outcome", "pmmbridge", "cv.glmnet", "cv.glmnet, as many penalties", "Ratio"],
        _penalised_rows(*sparse_samples(predictors)),
    )


def _penalised_rows(complete, response):
    for name in ("ridge", "lasso", "scad", "hard", "stepwise"):
        for family, sample in (("gaussian", complete), ("binomial", response)):
            learner = make_learner(name, probability=family == "binomial")
            work = partial(score, sample, Scoring(learner, 1, folds=10, out_of_fold=False))
            count = len(work().fit.tuning.table)
            ours = seconds(work, BUDGET)
            if name in ("ridge", "lasso"):
                theirs = _glmnet(sample, family, int(name == "lasso"), count)
                yield name, family, ours, *theirs, min(theirs) / ours
            else:
                yield name, family, ours, "", "", ""


def _glmnet(sample, family, alpha, count):
    with TemporaryDirectory() as folder:
        script, data = Path(folder, "time.R"), Path(folder, "data")
        script.write_text(GLMNET)
        np.column_stack([sample.y, sample.w, sample.x]).tofile(data)
        times = rscript(script, data, family, alpha, BUDGET, 100, count)
        return [float(time) for time in times.split()]


def networks():
    print("Seconds for `f_ML` on 500 rows of M2.\n")
    print_table(["Method", "Cold", "Warm", "keras.fit", "Ratio"], _network_rows())


def _network_rows():
    table = m2(500)

    def cold_and_warm(name):
        return cold(f"pb.f_ML(m2(500), {name!r})"), warm(partial(pb.f_ML, table, name))

    first, ours = cold_and_warm(SMALLEST_NETWORK)
    theirs = seconds(partial(_by_keras_fit, table, SMALLEST_NETWORK), BUDGET)
    yield SMALLEST_NETWORK, first, ours, theirs, theirs / ours
    yield "DNN (45 candidates)", *cold_and_warm("DNN"), "", ""


def _by_keras_fit(table, name):
    from pmmbridge.learners.networks.backend import keras
    from pmmbridge.learners.networks.graph import build

    respondents = table[table[:, 1] == 1][:, [0, 2, 3, 4, 5]]
    z = (respondents - respondents.mean(axis=0)) / respondents.std(axis=0)
    for rate in ARCHITECTURES[name].rates:
        model = build(ARCHITECTURES[name], 4)
        model.compile(keras.optimizers.SGD(rate), "mse")
        stop = keras.callbacks.EarlyStopping(patience=15, restore_best_weights=True)
        model.fit(z[:, 1:], z[:, 0], 32, 200, 0, [stop], validation_split=0.25)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--section", choices=("sizes", "narrow", "wide", "networks"), help="run only this"
    )
    parser.add_argument("--every-network", action="store_true", help="time all at both sizes")
    given = parser.parse_args()
    sections = {
        "sizes": partial(sizes, given.every_network),
        "narrow": partial(penalised, 12),
        "wide": wide,
        "networks": networks,
    }
    warnings.simplefilter("ignore", pb.PmmWarning)
    with TemporaryDirectory() as folder:
        keep_bytecode(Path(folder))
        for section in [sections[given.section]] if given.section else sections.values():
            section()
