"""The baselines of a study: the mean with no nonresponse, and multiple imputation as in mice."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import stdtrit

from pmmbridge.algebra import centred_triangle, independent_columns
from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.sample import Sample

IMPUTATIONS = 5
DONORS = 5

Interval = tuple[float, float, float]  # estimate, lower, upper
Filler = Callable[[Sample, Generator], Floats]  # one row of values for each imputation


def complete_mean(y: Floats, w: Floats) -> Interval:
    return _interval(*_mean_and_variance(y, w), df=len(y) - 1)


def multiply_imputed_mean(sample: Sample, fill: Filler, rng: Generator) -> Interval:
    """Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999)."""
    completed = np.tile(sample.y, (IMPUTATIONS, 1))
    completed[:, ~sample.observed] = fill(sample, rng)
    means, variances = np.transpose([_mean_and_variance(y, sample.w) for y in completed])
    between = (1 + 1 / IMPUTATIONS) * means.var(ddof=1)
    total = variances.mean() + between
    lost = between / total if total else 0.0
    full_df = len(sample.y) - 1
    observed_df = (full_df + 1) / (full_df + 3) * full_df * (1 - lost)
    return _interval(means.mean(), total, df=1 / (lost**2 / (IMPUTATIONS - 1) + 1 / observed_df))


def fill_mean(sample: Sample, rng: Generator) -> Floats:
    return np.full((IMPUTATIONS, 1), sample.y[sample.observed].mean())


def fill_norm(sample: Sample, rng: Generator) -> Floats:
    _, predictions, sigma = _posterior_predictions(sample, rng)
    return rng.normal(predictions, sigma)


def fill_pmm(sample: Sample, rng: Generator) -> Floats:
    """One of the five respondents whose fitted value is nearest to the drawn prediction."""
    fitted, predictions, _ = _posterior_predictions(sample, rng)
    donors = [_draw_neighbour(fitted, targets, rng) for targets in predictions]
    return sample.y[sample.observed][np.array(donors)]


FILLERS: dict[str, Filler] = {"MI-Mean": fill_mean, "MI-PMM": fill_pmm, "MI-Norm": fill_norm}


def _draw_neighbour(scores: Floats, targets: Floats, rng: Generator) -> np.ndarray:
    order = np.lexsort([rng.random(len(scores)), scores])  # ties fall in a random order
    count = min(DONORS, len(scores))
    ranked = scores[order]
    # The nearest few are a run of the sorted scores, which moves on at each of these midpoints.
    first = np.searchsorted((ranked[:-count] + ranked[count:]) / 2, targets)
    return order[first + rng.integers(count, size=len(targets))]


def _posterior_predictions(sample: Sample, rng: Generator) -> tuple[Floats, Floats, Floats]:
    """Respondents' fitted values; then, for each imputation, the gaps' predictions and sigma."""
    x, y = sample.x[sample.observed], sample.y[sample.observed]
    unweighted = np.ones(len(y))
    keep = independent_columns(centred_triangle(x, unweighted)[1])
    df = len(y) - keep.sum() - 1
    if df < 1:
        raise PmmError(
            f"A linear model on {x.shape[1]} predictors fits the {len(y)} respondents exactly. "
            "Use fewer predictors, or a penalised method such as residual:lasso."
        )
    centre, triangle = centred_triangle(np.column_stack([x[:, keep], y]), unweighted)
    root, rotated_y = triangle[:-1, :-1], triangle[:-1, -1]
    sigma = abs(triangle[-1, -1]) / np.sqrt(rng.chisquare(df, (IMPUTATIONS, 1)))
    level = rng.normal(centre[-1], sigma / np.sqrt(len(y)))
    drawn = np.linalg.solve(root, rng.normal(rotated_y, sigma, (IMPUTATIONS, len(root))).T)
    centred = sample.x[:, keep] - centre[:-1]
    fitted = centre[-1] + centred[sample.observed] @ np.linalg.solve(root, rotated_y)
    return fitted, level + (centred[~sample.observed] @ drawn).T, sigma


def _mean_and_variance(y: Floats, w: Floats) -> tuple[float, float]:
    share = w / w.sum()
    mean = share @ y
    return mean, len(y) / (len(y) - 1) * ((share * (y - mean)) ** 2).sum()


def _interval(estimate: float, variance: float, df: float) -> Interval:
    margin = stdtrit(df, 0.975) * np.sqrt(variance)
    return estimate, estimate - margin, estimate + margin
