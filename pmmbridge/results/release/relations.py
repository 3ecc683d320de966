"""Analysts may relate a target to any column of the file, and models that lack it flatten that."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from pmmbridge.algebra import bounded_expit
from pmmbridge.arrays import Floats
from pmmbridge.data.encoding import Encoder
from pmmbridge.data.variables import Variable
from pmmbridge.errors import argument, some, warn
from pmmbridge.imputation.run import Run
from pmmbridge.job.roles import further_predictors
from pmmbridge.learners.auto.search import MOST_ROWS
from pmmbridge.parallel import serial_algebra

_FALSE_ALARMS = 0.05


def warn_of_lost_relations(run: Run) -> None:
    """Name the columns that the caller left out of the predictors, and that bear on a target."""
    job = run.job
    if not job.predictors_named:
        return
    taken = {*job.filled, *job.predictors, *job.reserved, *job.dropped}
    unused = further_predictors(job.table.reader, [n for n in job.table.frame if n not in taken])
    others = [variable.take(job.table.order) for variable in unused]
    filled = [name for name in job.targets if others and name in run.chain.models]
    with serial_algebra():
        tests = [test for name in filled for test in _tests(run, name, others)]
    if lost := {repr(other): None for other, p in tests if p < _FALSE_ALARMS / len(tests)}:
        warn(
            f"Among respondents, a target depends on {some(lost)}, so analysts of this file would "
            f"find that relation flattened. Add to {argument('predictors')} what was not computed "
            "from a target."
        )


def _tests(
    run: Run, name: Hashable, others: Sequence[Variable]
) -> Iterator[tuple[Hashable, float]]:
    """For each of a target's regressions, each column with the p-value of a score test."""
    model, inputs = run.chain.models[name], run.draft.inputs
    outcome, encoders = model.outcome, [Encoder.of(variable) for variable in others]
    for node, regression in zip(outcome.nodes, model.regressions, strict=True):
        rows = np.sort(outcome.within(node, outcome.answered))[:MOST_ROWS]
        scores = regression.scores(inputs)[rows]
        held = _basis(regression.table(inputs)[:, rows])
        misses = outcome.y(node)[rows] - (bounded_expit(scores) if regression.logit else scores)
        misses -= misses @ held.T @ held
        for variable, encoder in zip(others, encoders, strict=True):
            columns = encoder.columns(variable.values[rows])
            new = _basis(columns - columns @ held.T @ held)
            if len(new) and misses.any():
                score = np.sum((new @ misses) ** 2) / np.mean(misses**2)
                yield variable.name, chdtrc(len(new), score)


def _basis(table: Floats) -> Floats:
    """Orthonormal rows that span these standardised ones."""
    _, sizes, rows = np.linalg.svd(table, full_matrices=False)
    return rows[sizes > 1e-6]
