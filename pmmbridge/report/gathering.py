"""A run, reduced to what a report may show. No row, id or lone respondent's value gets through."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from pmmbridge import io
from pmmbridge.data.variables import Kind
from pmmbridge.errors import PmmError
from pmmbridge.evidence.sweeps import settling
from pmmbridge.imputation import audit
from pmmbridge.imputation.completed import EstimateFiles, Relations
from pmmbridge.imputation.run import Run
from pmmbridge.inference.analysis import Analysis
from pmmbridge.inference.plan import Plan
from pmmbridge.job.job import RESERVED
from pmmbridge.learners import learner_name
from pmmbridge.parallel import both, cores, serial_algebra
from pmmbridge.report import checks, diagnostics, edits
from pmmbridge.report.attention import attention
from pmmbridge.report.data import FEWEST, Contents, Estimate, LearnerFit, Procedure, Target
from pmmbridge.report.numbers import level_text
from pmmbridge.report.subject import Subject
from pmmbridge.versions import python_versions

_EXTRAS = {"Network": ("keras", "tensorflow"), "PyGam": ("pygam",)}


def gather(
    run: Run, learner: str, validation: Callable[[], pd.DataFrame | None] = lambda: None
) -> Contents:
    if not run.job.targets:
        raise PmmError("There is no target to report on.")
    subjects = [Subject(run, name) for name in run.job.targets]
    settings = _settings(run, learner)
    fits, dropped = audit.learner_fits(run, learner), audit.dropped_predictors(run)
    dropped = dropped[~dropped["reason"].isin(RESERVED)]
    targets = [_target(subject, fits, dropped, settings.propensity) for subject in subjects]
    sections = {key: section(subjects) for key, section in diagnostics.SECTIONS.items()}
    # Each of these two makes a single file, which keeps only one core busy.
    with cores(run.n_jobs), serial_algebra():
        validated, settled = both(validation, partial(settling, run))
    rules = edits.rules(run)
    sections["sweeps"] = checks.sweeps(run, settled)
    return Contents(
        len(run.job.table),
        settings,
        targets,
        sections,
        audit.learner_notes(run),
        io.file_name(run.job.table.frame),
        None if validated is None else checks.validation(validated),
        rules,
        list(attention(run, subjects, targets, validated, settled, rules)),
    )


def _target(
    subject: Subject, fits: pd.DataFrame, dropped: pd.DataFrame, propensity: str | None
) -> Target:
    run, name, table = subject.run, subject.name, subject.run.job.table
    asked, missing, w = subject.asked, subject.gaps, table.survey.w
    unused = dropped[dropped["variable"] == name]
    estimates, remark, pooled_files = _estimates(subject)
    return Target(
        name=str(name),
        label=str(table.frame.attrs.get("variable_labels", {}).get(name, "")),
        eligible=int(asked.sum()),
        missing=int(missing.sum()),
        weighted_share=float(w @ missing / (w @ asked)),
        universe=_universe(run, name),
        missing_codes=[level_text(code) for code in table.reader.codes.get(name, ())],
        predictors=[str(column) for column in audit.used_predictors(run, name)],
        unused=dict(zip(map(str, unused["column"]), unused["reason"], strict=True)),
        fits=[
            *_outcome_fits(subject, fits[fits["variable"] == name].to_dict("records")),
            *_response_fit(subject, propensity),
        ],
        estimates=estimates,
        remark=remark,
        ways=edits.ways(subject.fill),
        pooled_files=pooled_files,
    )


class _Discreet(Analysis):
    """Estimates that name only the levels that a report may show, and no row."""

    def __init__(self, subject: Subject, respondents_only: bool) -> None:
        super().__init__(subject.run, respondents_only)
        self._shown = subject.shown_levels

    def _levels(self, plan: Plan) -> pd.Series:
        levels = plan.levels.index
        return pd.Series({level: self._shown[level] for level in levels if level in self._shown})

    def _draw(self, relations: Relations) -> EstimateFiles:
        try:
            return super()._draw(relations)
        except PmmError as error:
            raise PmmError(
                "It needs several completed files, and they could not be made. Ask for this "
                "estimate directly to see why."
            ) from error


def _estimates(subject: Subject) -> tuple[list[Estimate], str, int]:
    """The mean or the proportions, a remark on anything left out, and the files pooled."""
    variable, remark = subject.variable, ""
    if variable.kind is Kind.TIME:
        return [], "Dates and times have no mean or proportions. See the plot of their values.", 0
    if subject.is_exposed:
        return [], f"Withheld: it would reveal the values of fewer than {FEWEST} respondents.", 0
    if variable.is_categorical:
        if not subject.shown_levels:
            return [], f"Withheld: no level has {FEWEST} respondents.", 0
        if hidden := len(np.unique(subject.observed)) - len(subject.shown_levels):
            remark = f"Rarer levels are not shown ({hidden:,} of them)."
    statistic = Analysis.proportion if variable.is_categorical else Analysis.mean
    try:
        table, plain = (
            statistic(_Discreet(subject, alone), [subject.name]) for alone in (False, True)
        )
    except PmmError as refusal:
        return [], f"Not estimated. {refusal}", 0
    rows = zip(
        table.to_dict("records"),
        table.attrs["nonresponse_share"],
        plain[["estimate", "se"]].to_numpy().tolist(),
        strict=True,
    )
    figures = ("estimate", "se", "lower", "upper", "df")
    estimates = [
        Estimate(row.get("level"), *[*(row[key] for key in figures), share, *alone])
        for row, share, alone in rows
    ]
    return estimates, remark, int(table["files"].max()) if "files" in table else 0


def _outcome_fits(subject: Subject, rows: list[dict]) -> Iterator[LearnerFit]:
    if not rows or subject.is_exposed:
        return
    # A probability is named after its levels, which may be too rare to show.
    run, name, shown = subject.run, subject.name, subject.shown_levels
    nodes = iter(run.chain.models[name].outcome.nodes)
    for row in rows:
        if whole := row["learner"] == rows[0]["learner"]:
            score = audit.score_name(run, name, next(nodes), shown)
        chosen = [
            f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}"
            for key, value in row["params"].items()
        ]
        weight = None if whole else row["weight"]
        yield LearnerFit(score, row["learner"], weight, row["rmse"], row["r2"], ", ".join(chosen))


def _response_fit(subject: Subject, learner: str | None) -> Iterator[LearnerFit]:
    model = subject.run.chain.models.get(subject.name)
    if model and model.response and learner:
        share = subject.w @ subject.respondents / (subject.w @ subject.asked)
        error = model.response.error
        r2 = 1 - error**2 / (share * (1 - share)) if share < 1 - 1e-12 else np.nan
        yield LearnerFit("probability of responding", learner, None, error, r2)


def _universe(run: Run, name: Hashable) -> str | None:
    if name not in run.job.universes:
        return None
    on_id = run.job.id is not None and run.job.id in run.job.filters[name]
    return "a condition on the id holds" if on_id else run.job.universes[name].text


def _settings(run: Run, learner: str) -> Procedure:
    job, method = run.job, run.settings.traits
    outcome, response = run.settings.learner, run.settings.propensity
    extras = [extra for one in (outcome, response) for extra in _EXTRAS.get(type(one).__name__, ())]
    propensity = learner_name(response) if response else "linear"
    return Procedure(
        method=run.settings.method,
        method_name=method.title,
        imputes=method.imputes,
        learner=learner if method.models_outcome else None,
        propensity=propensity if method.models_response else None,
        donors=run.settings.donors,
        m=len(run.files),
        seed=run.seed,
        sweeps=run.chain.setup.schedule.sweeps,
        classes=[str(name) for name in job.class_columns],
        in_bands=any(model.bands is not None for model in run.chain.models.values()),
        design=job.design,
        df=job.table.survey.df,
        versions=python_versions(*extras),
    )
