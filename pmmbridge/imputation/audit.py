"""The record of a run, as tables."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from pmmbridge.algebra import bounded_expit
from pmmbridge.arrays import Floats
from pmmbridge.imputation.completed import LEAST_CHANCE
from pmmbridge.imputation.model.choice import used_columns
from pmmbridge.imputation.model.outcome import Node
from pmmbridge.imputation.model.regression import Regression
from pmmbridge.imputation.run import Run
from pmmbridge.imputation.step import Places, summarised

_LEVELS_NAMED = 3


def used_predictors(run: Run, name: Hashable) -> list[Hashable]:
    model, setup = run.chain.models.get(name), run.chain.setup
    if model is None:
        return []
    used, layout = used_columns(model, run.settings.traits), setup.layout
    return [
        other
        for other in setup.schedule.inputs[name]
        if other in setup.inputs.groups
        or not used.isdisjoint([*layout.places([other]).tolist(), layout.flags.get(other)])
    ]


def dropped_predictors(run: Run) -> pd.DataFrame:
    rows, schedule = [], run.chain.setup.schedule
    for name in run.job.targets:
        reasons = {**run.job.dropped, **schedule.withheld[name]}
        if name in run.chain.models:
            used = set(used_predictors(run, name))
            unused = [other for other in schedule.inputs[name] if other not in used]
            reasons |= dict.fromkeys(unused, "constant among the respondents, or not selected")
        rows += [(name, column, reason) for column, reason in reasons.items()]
    return pd.DataFrame(rows, columns=["variable", "column", "reason"])


def learner_fits(run: Run, learner: str) -> pd.DataFrame:
    rows = []
    for name in run.job.targets:
        if name in run.chain.models and run.settings.traits.models_outcome:
            model, w = run.chain.models[name], run.job.table.survey.w
            outcome = model.outcome
            for node, regression in zip(outcome.nodes, model.regressions, strict=True):
                donors = outcome.within(node, outcome.answered)
                y = outcome.y(node)[donors]
                unit = 1 if regression.logit or outcome.curve else outcome.unit
                variance = np.average(
                    (y - np.average(y, weights=w[donors])) ** 2, weights=w[donors]
                )
                fits = _fits(regression, learner, unit, variance * unit**2 or np.nan)
                rows += [(name, score_name(run, name, node), *fit) for fit in fits]
    return pd.DataFrame(
        rows, columns=["variable", "score", "learner", "weight", "rmse", "r2", "params"]
    )


def _fits(regression: Regression, learner: str, unit: float, variance: float) -> Iterator[tuple]:
    fit, error = regression.learned and regression.learned.fit, regression.error * unit
    params = {"columns": len(regression.terms.columns), "bends": len(regression.terms.bends)}
    chosen = {**fit.tuning.best, **fit.model.chosen} if fit else params
    yield learner, 1.0, error, 1 - error**2 / variance, chosen
    for member in fit.model.members if fit else ():
        yield (
            member["learner"],
            member["weight"],
            member["rmse"],
            1 - member["rmse"] ** 2 / variance,
            {},
        )


def score_name(run: Run, name: Hashable, node: Node, shown: dict | None = None) -> str:
    """As "mean" or "P(a, b against c)". With `shown`, only those levels are named, in its words."""
    variable, outcome = run.job.table[name], run.chain.models[name].outcome
    if node.middle is None:
        return (
            "place among like levels"
            if variable.is_categorical
            else "normal score"
            if outcome.curve
            else "mean"
        )

    def side(low: int, high: int) -> str:
        levels = np.unique(variable.values[outcome.within(Node(low, high), outcome.answered)])
        if len(levels) > _LEVELS_NAMED or not (shown is None or set(levels) <= set(shown)):
            return "other values"
        return ", ".join(str((shown or variable.labels.loc)[level]) for level in levels)

    return f"P({side(node.middle, node.high)} against {side(node.low, node.middle)})"


def scores(run: Run, name: Hashable) -> Floats | None:
    """Each row's score in the first file; None where y was not modelled."""
    model = run.chain.models.get(name)
    if model is None or not run.settings.traits.models_outcome:
        return None
    if name in run.steps:
        return run.steps[name].summary
    return summarised(model, Places.of(model, run.draft.inputs))


def response_chances(run: Run, name: Hashable) -> Floats | None:
    """Before the floor; None where response was not modelled."""
    model = run.chain.models.get(name)
    if model is None or model.response is None:
        return None
    return bounded_expit(model.response.scores(run.draft.inputs))


def response_diagnostics(run: Run, name: Hashable) -> dict[str, float]:
    """The chances' range, how often the floor binds, and Kish's effective number of respondents."""
    if (chances := response_chances(run, name)) is None:
        return {}
    w = run.job.table.survey.w
    counted = run.first.asked[name] & (w > 0)
    expanded = (w / chances.clip(LEAST_CHANCE))[counted & ~run.job.table[name].missing]
    return {
        "min": float(chances[counted].min()),
        "max": float(chances[counted].max()),
        "floored": int((chances[counted] < LEAST_CHANCE).sum()),
        "floored_share": float((chances[counted] < LEAST_CHANCE).mean()),
        "respondents": len(expanded),
        "effective_sample_size": float(expanded.sum() ** 2 / (expanded @ expanded)),
    }


def propensity_diagnostics(run: Run) -> pd.DataFrame:
    found = {name: response_diagnostics(run, name) for name in run.job.targets}
    return pd.DataFrame({"variable": name, **row} for name, row in found.items() if row)


def learner_notes(run: Run) -> list[str]:
    found = []
    for name, model in run.chain.models.items():
        for regression in filter(None, [*model.regressions, model.response]):
            notes = regression.learned.fit.model.notes if regression.learned else ()
            found += [f"{name}: {note}" for note in notes]
    return list(dict.fromkeys(found))
