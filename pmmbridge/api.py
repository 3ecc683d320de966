"""Completing, or reweighting, a real survey file."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from pmmbridge.columns import as_list
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, argument, whole_number
from pmmbridge.imputation.run import run
from pmmbridge.imputation.settings import DONATING, IMPUTING, WEIGHTING, make_settings
from pmmbridge.io import as_frame
from pmmbridge.job.checks.refusal import refuse_doubts
from pmmbridge.job.earlier import earlier_fills, files_in
from pmmbridge.job.group_clusters import with_groups_as_clusters
from pmmbridge.job.job import Job, make_job
from pmmbridge.job.stated import stated_rules
from pmmbridge.learners import learner_name
from pmmbridge.matching.pools import NEIGHBOURS
from pmmbridge.results import output
from pmmbridge.results.imputation import Imputation
from pmmbridge.results.reweighting import Reweighting

__all__ = ["Imputation", "Reweighting", "impute", "reweight"]


def impute(
    data: object,
    targets: object = None,
    predictors: object = None,
    design: Design | None = None,
    id: Hashable | None = None,
    learner: object = "auto",
    method: str = "pmm",
    donors: int = NEIGHBOURS,
    m: int = 1,
    seed: int = 1,
    classes: object = None,
    universe: Mapping[Hashable, str] | None = None,
    missing_codes: object = None,
    categorical: object = None,
    propensity: object = None,
    n_jobs: int = -1,
    extrapolate: object = None,
    edits: Sequence[str] | str | None = None,
    derived: Mapping[Hashable, str] | None = None,
    together: Sequence[Sequence[Hashable]] | None = None,
    constant_within: Mapping[Hashable, Hashable] | None = None,
    find_edits: bool = True,
    keep: object = None,
) -> Imputation:
    """Fill the gaps in some columns, and estimate with standard errors that include the filling.

    Args:
        data: A path, or a pandas or Polars table. It is never changed.
        targets: The column or columns to fill: numbers, categories, text or dates. By default,
            every column with gaps but the id, the design's columns, empty columns and text that
            looks like an identifier. `[]` fills nothing.
        predictors: By default, every other column but the id, the design's columns and text that
            looks like an identifier. They may have gaps. Targets also predict each other.
        design: How the sample was drawn; by default, simple random.
        id: The column that names rows in `donors`.
        learner: A learner's name, a `Learner`, or a scikit-learn estimator.
        method: pmm, regression, residual or hotdeck.
        donors: How many respondents nearest in score share a recipient.
        m: The number of completed files. Above 1, estimates are pooled by Rubin's rules.
        seed: One seed gives one result, in any row order and on any number of cores.
        classes: A column or columns whose groups donors may not cross.
        universe: For a target, the condition under which it was asked, as in "Age >= 16".
        missing_codes: For a column, the values that stand for a missing answer. An empty list says
            that values which look like codes are real.
        categorical: Numeric columns whose numbers are codes for categories. A column whose every
            number has a value label is one already.
        propensity: The hot deck's learner for the probability of responding, as in `reweight`.
        n_jobs: The cores to use; -1 is all.
        extrapolate: Targets to fill even in a level or range of a predictor in which nobody
            answered. Without it or a universe, such a target is refused.
        edits: Conditions that every completed record must meet, as in "Onset <= Age" or
            "Gas + Power == Total". Observed values never change.
        derived: For a new or existing column, the formula that computes it from the completed ones.
        together: Blocks of targets. A row's gaps in a block share one donor.
        constant_within: For a target, the column whose groups each have one value of it. In a
            design with no clusters, those groups become the clusters.
        find_edits: Whether pmm and hotdeck also obey the simple rules that all observed rows obey.
        keep: An earlier result, or a file that one wrote. Its fills are held wherever they are
            still gaps and still possible. Rows are matched by `id`.

    Returns:
        An `Imputation`, with the completed table in `data` and estimates such as `mean`.

    Examples:
        >>> table = pd.DataFrame({"x": range(8), "y": [1, 5, 2, 6, 3, 7, 4, None]})
        >>> impute(table).data["y"].isin(table["y"].dropna()).all().item()
        True
    """
    settings = make_settings(method, IMPUTING, learner, propensity, seed, donors)
    if whole_number(m, "m", 1) > 1 and settings.method == "regression":
        raise PmmError(
            f"Regression imputation draws nothing, so {argument('m')} must be 1. "
            f"Use {argument('method', 'residual')}."
        )
    _refuse_without_donors(
        settings.method,
        classes=classes,
        edits=edits,
        derived=derived,
        together=together,
        constant_within=constant_within,
        keep=None if keep is None else [keep],
    )
    frame = as_frame(data)
    job = make_job(
        frame,
        targets,
        predictors,
        with_groups_as_clusters(design, frame, constant_within),
        id,
        classes,
        universe,
        missing_codes,
        categorical,
        extrapolate,
        derived,
    )
    finds = find_edits if settings.method in DONATING else False
    rules = edits, together, constant_within, finds
    job = replace(job, stated=stated_rules(job.table.reader.frame, job.targets, *rules))
    refuse_doubts(job)
    if keep is not None:
        job = replace(job, earlier=earlier_fills(job, _audited_files(job, keep)))
    return Imputation(run(job, settings, m, n_jobs), data, learner_name(settings.learner))


def _refuse_without_donors(method: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if as_list(value) and method not in DONATING:
            raise PmmError(
                f"{argument(name)} works on donors, so it needs {argument('method', 'pmm')} or "
                f"{argument('method', 'hotdeck')}."
            )


def _audited_files(job: Job, earlier: object) -> list[pd.DataFrame]:
    if isinstance(earlier, Imputation):
        return [output.audited(earlier._run, file) for file in earlier._run.files]
    return files_in(job, as_frame(earlier))


def reweight(
    data: object,
    targets: object = None,
    predictors: object = None,
    design: Design | None = None,
    id: Hashable | None = None,
    learner: object = "auto",
    method: str = "aipw",
    propensity: object = None,
    seed: int = 1,
    universe: Mapping[Hashable, str] | None = None,
    missing_codes: object = None,
    categorical: object = None,
    n_jobs: int = -1,
    extrapolate: object = None,
) -> Reweighting:
    """Estimate by weighting respondents up, and fill nothing in.

    Args:
        method: propensity, which needs the response model to be right, or aipw, which needs
            either that or the outcome model.
        learner: The outcome's learner, for aipw.
        propensity: The learner for the probability of responding. By default it is logistic
            regression, on a selection of the predictors if there are too many for the rows.

    The other arguments are those of `impute`.

    Returns:
        A `Reweighting`, with the adjusted `weights` and estimates such as `mean`.

    Examples:
        >>> table = pd.DataFrame({"x": range(8), "y": [1, 5, 2, 6, 3, 7, 4, None]})
        >>> reweight(table, "y").mean().variable.tolist()
        ['y']
    """
    settings = make_settings(method, WEIGHTING, learner, propensity, seed, NEIGHBOURS)
    job = make_job(
        data,
        targets,
        predictors,
        design,
        id,
        None,
        universe,
        missing_codes,
        categorical,
        extrapolate,
    )
    refuse_doubts(job)
    return Reweighting(run(job, settings, 1, n_jobs), data, learner_name(settings.learner))
