"""What could mislead in the estimates, and that the data cannot mend."""

from collections.abc import Hashable, Iterator

import numpy as np

from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.estimators.statistics import means
from pmmbridge.imputation.methods import Step
from pmmbridge.imputation.run import Run
from pmmbridge.variance.survey import Clustered

_SURE = 4


def cautions(run: Run) -> Iterator[str]:
    job, steps = run.job, run.files[0].steps
    completed = {name: steps[name].values for name in job.targets}
    for name in job.targets:
        step, estimator = steps[name], steps[name].estimator
        if estimator.recipients.any() and estimator.donors.sum() == 1:
            yield f"{name!r} has one observed value, so its standard errors mean nothing."
        if (found := step.response_diagnostics).get("floored_share", 0) > 0.01:
            yield (
                f"By the response model, {found['floored']:,} rows had almost no chance of "
                f"answering {name!r}, so the respondents cannot speak for them. If it overfits, "
                "use fewer predictors or propensity='scad'. If such rows never answer, leave "
                "them out with a universe."
            )
        if unknown := np.isnan(job.condition(name, completed)).sum():
            how = "impute" if run.settings.method == "pmm" else "use method='pmm', and impute"
            yield (
                f"For {unknown:,} rows it is unknown whether {name!r} was asked, so they are left "
                f"out. To keep them, {how} the universe's columns too."
            )
        negative = (step.values[step.recipients] < 0).sum()
        if negative and np.nanmin(estimator.y) >= 0:
            yield (
                f"{negative:,} filled values of {name!r} are negative, and no answer is. "
                "method='pmm' and 'hotdeck' donate real values."
            )
        if _strata_confound(run, name, step):
            yield (
                f"The strata differ both in {name!r} and in how often they answer it, beyond what "
                f"the predictors explain, so its estimates may be biased. Add "
                f"{job.design.strata!r} to the predictors as a category, or to the classes."
            )


def _strata_confound(run: Run, name: Hashable, step: Step) -> bool:
    """Whether the strata's mean residuals would move the mean, surely and by a standard error."""
    survey, estimator, fitted = run.job.table.survey, step.estimator, step.fitted
    if not isinstance(survey, Clustered) or not survey.strata.any() or fitted is None:
        return False
    if run.job.design.strata in [*run.job.predictors, *run.job.class_columns]:
        return False
    strata, residuals = survey.strata, (fitted.outcomes - fitted.scores)[:, 0]
    gaps, answers = (np.bincount(strata, w) for w in (estimator.w * estimator.recipients, fitted.w))
    excess = gaps / np.where(answers > 0, answers, np.inf) - gaps.sum() / answers.sum()
    parts = excess[strata] * fitted.w * (residuals - np.average(residuals, weights=fitted.w))
    bias = abs(parts.sum())
    if bias <= _SURE * np.linalg.norm(parts):
        return False
    observed = Estimator(fitted.outcomes[:, 0], survey.w, estimator.donors)
    mean = means(observed, survey, Measure(), np.zeros(len(strata), int))
    return bool(bias / (gaps.sum() + answers.sum()) > np.sqrt(mean.variance[0]))
