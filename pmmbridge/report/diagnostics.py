"""A run's charts: its gaps, values, scores, match distances and donor reuse."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.columns import as_list, find_columns
from pmmbridge.data.variables import EPOCH, Kind
from pmmbridge.errors import PmmError, choose, some
from pmmbridge.evidence.sensitivity import is_shiftable, shifted_estimates
from pmmbridge.evidence.sweeps import settling
from pmmbridge.imputation import audit
from pmmbridge.imputation.completed import LEAST_CHANCE
from pmmbridge.imputation.run import Run
from pmmbridge.imputation.settings import DONATING
from pmmbridge.report import binning, checks
from pmmbridge.report.data import FEWEST, BandShares, Chart, Section
from pmmbridge.report.subject import Subject

_DISTANCES = {"<0.01": 0.01, "<0.05": 0.05, "<0.2": 0.2, "<0.5": 0.5, "≥0.5": np.inf}
_USES = {"1": 2, "2": 3, "3-4": 5, "5-9": 10, "10+": np.inf}


def gaps(subjects: Sequence[Subject]) -> Section:
    states = {str(one.name): np.where(one.asked, one.gaps, 2) for one in subjects}
    chart = binning.patterns("The commonest patterns", states)
    if not chart.counts:
        return Section(remarks=[f"No pattern is shared by {FEWEST} rows."])
    remarks = [f"{chart.other_rows:,} rows have rarer patterns."] * (chart.other_rows > 1)
    return Section([chart], remarks)


def values(subjects: Sequence[Subject]) -> Section:
    charts = {one.name: _values(one) for one in subjects}
    withheld = [name for name, chart in charts.items() if chart is None]
    return Section(
        [chart for chart in charts.values() if chart],
        _about(withheld, "Not drawn, because too few respondents share a value or a range")
        + _about(_complete(subjects), "Nothing was missing in"),
    )


def _values(one: Subject) -> Chart | None:
    variable, title = one.variable, str(one.name)
    groups = {"Observed": (one.observed, one.w[one.respondents])}
    if one.run.settings.traits.imputes:
        fills = [file.fills[one.name] for file in one.run.files]
        filled = np.concatenate([fill.values for fill in fills])
        w = np.concatenate([one.w[fill.rows] for fill in fills])
        groups |= {"Imputed": (filled, w)} if w.any() else {}
    elif one.response_chances is not None:
        expanded = one.w / one.response_chances.clip(LEAST_CHANCE)
        groups["Reweighted"] = (one.observed, expanded[one.respondents])

    if variable.is_categorical or (variable.is_numeric and _few_values(groups)):
        return binning.levels(title, one.shown_levels, groups) if one.shown_levels else None
    is_duration = variable.source.dtype.kind == "m"
    unit = "Days" if is_duration else "UTC" if getattr(variable.source.dtype, "tz", None) else ""
    chart = binning.histogram(title, unit, one.observed, groups)
    if chart and variable.kind is Kind.TIME and not is_duration:
        return replace(chart, ticks=binning.date_ticks(chart.edges[0], chart.edges[-1], EPOCH))
    return chart


def _few_values(groups: binning.Groups) -> bool:
    every = np.concatenate([found for found, _ in groups.values()])
    return len(np.unique(every)) <= binning.MOST_LEVELS


def scores(subjects: Sequence[Subject]) -> Section:
    charts, remarks = [], []
    for one in subjects:
        if one.scores is not None:
            asked = one.scores[one.asked]
            score = (one.scores - asked.mean()) / (asked.std() or 1)
            charts.append(_overlap(one, f"{one.name}: score", "Score, in SDs", score))
        if one.response_chances is not None:
            title, axis = f"{one.name}: response", "Probability of responding"
            charts.append(_overlap(one, title, axis, one.response_chances))
            found = audit.response_diagnostics(one.run, one.name)
            remarks.append(
                f"{one.name}: weighted by their probability of responding, the "
                f"{found['respondents']:,} respondents count as "
                f"{found['effective_sample_size']:,.0f}. "
                f"Probabilities raised to the floor of {LEAST_CHANCE}: {found['floored']:,}."
            )
    beyond = [
        f"{one.name} ({one.beyond:,} of {one.gaps.sum():,})" for one in subjects if one.beyond
    ]
    remarks += _about(beyond, "Nonrespondents whose scores lie outside the respondents' range")
    remarks += ["Some variables have too few rows to draw."] * (None in charts)
    remarks += _about(_complete(subjects), "Nothing was missing in")
    return Section([chart for chart in charts if chart], remarks)


def _overlap(one: Subject, title: str, axis: str, score: Floats) -> Chart | None:
    donates = one.run.settings.traits.donates
    names = ("Donors", "Recipients") if donates else ("Respondents", "Nonrespondents")
    groups = {
        name: (score[rows], one.w[rows])
        for name, rows in zip(names, (one.respondents, one.gaps), strict=True)
        if rows.sum() >= FEWEST and one.w[rows].any()
    }
    if names[0] not in groups:
        return None
    return binning.histogram(title, axis, score[one.respondents | one.gaps], groups)


def distances(subjects: Sequence[Subject]) -> Section:
    if subjects[0].run.settings.method == "residual":
        return Section(remarks=["Residuals are drawn from all respondents, so nobody is matched."])

    def in_deviations(one: Subject) -> Floats:
        assert one.scores is not None
        assert one.matched.distances is not None
        return one.matched.distances / (one.scores[one.asked].std() or 1)

    return _by_donor(subjects, "Distance to the donor, in SDs", _DISTANCES, in_deviations)


def reuse(subjects: Sequence[Subject]) -> Section:
    def uses(one: Subject) -> np.ndarray:
        assert one.matched.donors is not None
        return np.bincount(one.matched.donors)[one.matched.donors]

    section = _by_donor(subjects, "Uses of the donor", _USES, uses)
    most = {one.name: uses(one).max() for one in subjects if one.matched.donors is not None}
    if not most:
        return section
    name = max(most, key=most.__getitem__)
    return replace(section, remarks=[f"The most uses of one donor: {most[name]:,}, in {name}."])


def _by_donor(
    subjects: Sequence[Subject],
    title: str,
    bands: dict[str, float],
    measure: Callable[[Subject], np.ndarray],
) -> Section:
    if subjects[0].run.settings.method not in (*DONATING, "residual"):
        return Section(remarks=["This method uses no donors."])
    series = {}
    for one in subjects:
        if one.matched.donors is not None:
            band = np.searchsorted(list(bands.values()), measure(one), "right")
            series[str(one.name)] = (np.bincount(band, minlength=len(bands)) / len(band)).tolist()
    if not series:
        return Section(remarks=["No value was missing, so no donor was used."])
    return Section([BandShares(title, "Share of the imputed values", list(bands), series)])


def _complete(subjects: Sequence[Subject]) -> list[Hashable]:
    return [one.name for one in subjects if not len(one.fill.rows)]


def _about(names: Sequence[Hashable], remark: str) -> list[str]:
    return [f"{remark}: {some(names, 20)}."] if names else []


def sensitivity(subjects: Sequence[Subject]) -> Section:
    run = subjects[0].run
    if not run.settings.traits.imputes:
        return Section(remarks=["This method fills no value that could be shifted."])
    names = [one.name for one in subjects if is_shiftable(one.variable) and not one.is_exposed]
    found = [chart for name in names for chart in checks.shifts(shifted_estimates(run, name))]
    return Section(found, ["Only an amount or a yes-or-no answer can be shifted."])


def sweeps(subjects: Sequence[Subject]) -> Section:
    run = subjects[0].run
    return checks.sweeps(run, settling(run), [one.name for one in subjects])


SECTIONS = {section.__name__: section for section in (gaps, values, scores, distances, reuse)}
_PLOTS = SECTIONS | {"sweeps": sweeps, "sensitivity": sensitivity}


def charts(run: Run, kinds: object, variables: object) -> list[Chart]:
    """The charts of the named kinds for the named targets; by default, all."""
    names = find_columns(run.job.table.frame, variables) or run.job.targets
    if others := [repr(name) for name in names if name not in run.job.targets]:
        raise PmmError(f"Only targets are plotted, not {some(others)}.")
    wanted = [choose(kind, _PLOTS, "plot") for kind in as_list(kinds)]
    subjects = [Subject(run, name) for name in names]
    order = wanted or ["values", "scores", "gaps", "distances", "reuse"]
    sections = [_PLOTS[kind](subjects) for kind in order]
    found = [chart for section in sections for chart in section.charts]
    if not found:
        reasons = dict.fromkeys(remark for section in sections for remark in section.remarks)
        raise PmmError(" ".join(["There is nothing to plot.", *reasons]))
    return found
