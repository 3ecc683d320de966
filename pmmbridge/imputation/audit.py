"""The record of a run, as tables and as a summary that a person can read."""

from collections.abc import Hashable, Iterator
from html import escape

import numpy as np
import pandas as pd

from pmmbridge.errors import some
from pmmbridge.estimators.fitted import Fitted
from pmmbridge.imputation.encoding import MOST_PROBABILITIES, Encoder
from pmmbridge.imputation.methods import IMPUTING
from pmmbridge.imputation.run import Run

METHOD_NAMES = {
    "pmm": "predictive mean matching",
    "regression": "regression imputation",
    "residual": "residual imputation",
    "hotdeck": "doubly robust hot deck",
    "propensity": "propensity weighting",
    "aipw": "augmented inverse probability weighting",
}


def used_predictors(run: Run, name: Hashable) -> list[Hashable]:
    step = run.files[0].steps[name]
    fitted = step.fitted or (step.propensity.fitted if step.propensity else None)
    if fitted is None:
        return []
    ends = np.cumsum([predictor.block.shape[1] for predictor in step.predictors])
    columns = np.split(fitted.fits[0].used, ends)
    return [
        predictor.name
        for predictor, used in zip(step.predictors, columns, strict=False)
        if used.any() or predictor.encoder.has_many_levels
    ]


def dropped_predictors(run: Run) -> pd.DataFrame:
    rows = []
    for name in run.job.targets:
        reasons = {**run.job.dropped, **run.schedule.withheld[name]}
        if len(run.files[0].steps[name].recipients):
            used = set(used_predictors(run, name))
            unused = [other for other in run.schedule.inputs[name] if other not in used]
            reasons |= dict.fromkeys(unused, "constant or collinear among the respondents")
        rows += [(name, column, reason) for column, reason in reasons.items()]
    return pd.DataFrame(rows, columns=["variable", "column", "reason"])


def learner_fits(run: Run, learner: str) -> pd.DataFrame:
    rows = []
    for name in run.job.targets:
        step = run.files[0].steps[name]
        if step.fitted is not None:
            w = step.estimator.w * step.estimator.donors
            rows += [
                (name, *row)
                for row in _fits(step.fitted, _score_names(run, name, step.fitted), w, learner)
            ]
    return pd.DataFrame(
        rows, columns=["variable", "score", "learner", "weight", "rmse", "r2", "params"]
    )


def _fits(fitted: Fitted, names: list[str], w: np.ndarray, learner: str) -> Iterator[tuple]:
    for name, fit, y, scores in zip(
        names, fitted.fits, fitted.outcomes.T, fitted.scores.T, strict=True
    ):
        variance = np.average((y - np.average(y, weights=w)) ** 2, weights=w) or np.nan
        whole = {
            "learner": learner,
            "weight": 1.0,
            "rmse": np.sqrt(np.average((y - scores) ** 2, weights=w)),
        }
        for member in (whole, *fit.model.members):
            params = {**fit.tuning.best, **fit.model.chosen} if member is whole else {}
            yield (
                name,
                member["learner"],
                member["weight"],
                member["rmse"],
                1 - member["rmse"] ** 2 / variance,
                params,
            )


def _score_names(run: Run, name: Hashable, fitted: Fitted) -> list[str]:
    variable = run.job.table[name]
    levels = Encoder.of(variable).dummies
    if levels is not None and 0 < len(levels) <= MOST_PROBABILITIES:
        return [f"P({variable.labels.loc[level]})" for level in levels]
    return ["mean"] if len(fitted.fits) == 1 else [f"axis {k + 1}" for k in range(len(fitted.fits))]


def propensity_diagnostics(run: Run) -> pd.DataFrame:
    steps = [(name, run.files[0].steps[name]) for name in run.job.targets]
    return pd.DataFrame(
        {
            "variable": name,
            **step.propensity.diagnostics(
                step.estimator.w * step.estimator.eligible, step.estimator.donors
            ),
        }
        for name, step in steps
        if step.propensity is not None
    )


def notes(run: Run) -> list[str]:
    found = []
    for name in run.job.targets:
        step = run.files[0].steps[name]
        for fitted in filter(
            None, (step.fitted, step.propensity.fitted if step.propensity else None)
        ):
            found += [f"{name}: {note}" for fit in fitted.fits for note in fit.model.notes]
    return list(dict.fromkeys(found))


def overview(run: Run, learner: str) -> pd.DataFrame:
    """One row for each target."""
    fits, rows = learner_fits(run, learner), []
    for name in run.job.targets:
        step = run.files[0].steps[name]
        gaps, eligible = len(step.recipients), int(step.estimator.eligible.sum())
        row = {"variable": name, "observed": eligible - gaps}
        row |= {
            "filled" if run.settings.method in IMPUTING else "missing": gaps,
            "share": f"{gaps / eligible:.1%}",
        }
        if step.donors is not None:
            uses = np.unique(step.donors, return_counts=True)[1]
            row |= {"donors": str(len(uses)), "most uses": str(uses.max())}
        if step.fitted is not None:
            whole = fits[(fits["variable"] == name) & (fits["learner"] == learner)]
            row["out-of-fold R²"] = f"{whole['r2'].mean():.2f}"
        if step.propensity is not None:
            found = step.propensity.diagnostics(
                step.estimator.w * step.estimator.eligible, step.estimator.donors
            )
            row["propensity"] = f"{found['min']:.3f} to {found['max']:.3f}"
            row |= {
                "floored": str(found["floored"]),
                "effective n": f"{found['effective_sample_size']:.0f}",
            }
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


def summary(run: Run, learner: str) -> str:
    heading, *remarks = _sentences(run, learner)
    return "\n".join([heading, "", overview(run, learner).to_string(index=False), "", *remarks])


def summary_html(run: Run, learner: str) -> str:
    heading, *remarks = map(escape, _sentences(run, learner))
    table = overview(run, learner).to_html(index=False, border=0)
    return f"<p><b>{heading}</b></p>{table}<p>{'<br>'.join(remarks)}</p>"


def _sentences(run: Run, learner: str) -> list[str]:
    job, method, m = run.job, run.settings.method, len(run.files)
    settings = [f"learner {learner}"] * (method != "propensity") + [
        f"{run.settings.donors} donors"
    ] * (method == "pmm")
    settings += [f"{m} files"] * (m > 1) + [f"seed {run.seed}"]
    used = dict.fromkeys(column for name in job.targets for column in used_predictors(run, name))
    dropped = dropped_predictors(run).drop_duplicates("column")
    unused = [
        f"{column} ({reason})"
        for column, reason in zip(dropped["column"], dropped["reason"], strict=True)
        if column not in used
        and column not in job.targets
        and reason not in ("part of the design", "the id")
    ]
    return [
        f"{METHOD_NAMES[method].capitalize()} on {len(job.table):,} rows ({', '.join(settings)})",
        f"Design: {job.design}; {job.table.survey.df:,} degrees of freedom",
        f"Predictors: {some(used, 12) or 'none'}",
        *([f"Not used: {some(unused, 8)}"] if unused else []),
        *notes(run),
    ]
