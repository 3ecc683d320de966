"""A run, as a short summary that a person can read."""

from collections.abc import Iterator
from html import escape

import numpy as np
import pandas as pd

from pmmbridge.errors import some
from pmmbridge.imputation.audit import (
    dropped_predictors,
    learner_fits,
    response_diagnostics,
    used_predictors,
)
from pmmbridge.imputation.cautions import notes
from pmmbridge.imputation.completed import How
from pmmbridge.imputation.run import Run
from pmmbridge.job.job import RESERVED


def overview(run: Run, learner: str) -> pd.DataFrame:
    """One row for each target."""
    fits, rows = learner_fits(run, learner), []
    explained = fits[fits["learner"] == learner].groupby("variable", sort=False)["r2"].mean()
    for name in run.job.targets:
        fill = run.first.fills[name]
        gaps, eligible = len(fill.rows), int(run.first.asked[name].sum())
        row = {"variable": name, "observed": eligible - gaps}
        row |= {
            "filled" if run.settings.traits.imputes else "missing": gaps,
            "share": f"{gaps / eligible:.1%}",
        }
        if (donors := fill.matched.donors) is not None:
            uses = np.unique(donors, return_counts=True)[1]
            row |= {"donors": str(len(uses)), "most uses": str(uses.max())}
        if name in explained.index:
            row["predictive R²"] = f"{explained[name]:.2f}"
        if found := response_diagnostics(run, name):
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
    job, method, m = run.job, run.settings.traits, len(run.files)
    settings = [f"learner {learner}"] * method.models_outcome
    settings += [f"{run.settings.donors} donors"] * (run.settings.method == "pmm")
    settings += [f"{m} files"] * (m > 1) + [f"seed {run.seed}"]
    used = dict.fromkeys(column for name in job.targets for column in used_predictors(run, name))
    helpers = run.chain.setup.helpers
    dropped = dropped_predictors(run).drop_duplicates("column")
    unused = [
        f"{column} ({reason})"
        for column, reason in zip(dropped["column"], dropped["reason"], strict=True)
        if column not in used and column not in job.targets and reason not in RESERVED
    ]
    return [
        f"{method.title.capitalize()} on {len(job.table):,} rows ({', '.join(settings)})",
        f"Design: {job.design}; {job.table.survey.df:,} degrees of freedom",
        f"Predictors: {some(used, 12) or 'none'}",
        *([f"Imputed only to serve as predictors: {some(helpers, 8)}"] if helpers else []),
        *([f"Not used: {some(unused, 8)}"] if unused else []),
        *_about_rules(run),
        *notes(run),
    ]


def _about_rules(run: Run) -> Iterator[str]:
    rules = run.chain.setup.rules
    edits = [*rules.edits, *(groups.edit for groups in rules.groups.values())]
    if found := [edit.text for edit in edits if edit.source == "found"]:
        yield f"Edits found in the data, and obeyed: {some(found, 3)}"
    ways = [fill.how for fill in run.first.fills.values() if fill.how is not None]
    counts = np.bincount(np.concatenate([[How.DONATED], *ways]))
    if shown := [
        f"{n:,} {how.name.lower()}" for how, n in zip(How, counts, strict=False) if how and n
    ]:
        yield f"Filled values that were not donated: {', '.join(shown)}"
