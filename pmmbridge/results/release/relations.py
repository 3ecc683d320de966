"""Analysts may relate a target to any column of the file, and models that lack it flatten that."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from pmmbridge.algebra import bounded_expit
from pmmbridge.arrays import Floats
from pmmbridge.data.encoding import Encoder
from pmmbridge.data.variables import Variable
from pmmbridge.errors import PmmError, some
from pmmbridge.imputation.run import Run, run
from pmmbridge.job.widening import with_other_predictors
from pmmbridge.learners.auto.search import MOST_ROWS
from pmmbridge.parallel import serial_algebra

_FALSE_ALARMS = 0.05


def with_every_relation(first: Run) -> Run:
    """The job again with the columns that it left out, if respondents show that any matters."""
    filled = [name for name in first.job.targets if name in first.chain.models]
    if not filled:
        return first
    job = with_other_predictors(first.job)
    others = [job.table[name] for name in job.predictors if name not in first.job.predictors]
    with serial_algebra():
        chances = [chance for name in filled if others for chance in _tests(first, name, others)]
    if not any(chance < _FALSE_ALARMS / len(chances) for chance in chances):
        return first
    try:
        return run(job, first.settings, len(first.files), first.n_jobs)
    except PmmError as error:
        raise PmmError(
            f"A release needs {some([repr(other.name) for other in others])} as predictors too, "
            f"unless they are dropped from the table. With them: {error.template}"
        ) from error


def _tests(first: Run, name: Hashable, others: Sequence[Variable]) -> Iterator[float]:
    """For each of a target's regressions and each column, the p-value of a score test."""
    model, inputs = first.chain.models[name], first.draft.inputs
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
                yield chdtrc(len(new), np.sum((new @ misses) ** 2) / np.mean(misses**2))


def _basis(table: Floats) -> Floats:
    """Orthonormal rows that span these standardised ones."""
    _, sizes, rows = np.linalg.svd(table, full_matrices=False)
    return rows[sizes > 1e-6]
