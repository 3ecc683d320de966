"""The options of `impute`, declared once for the command line and for a job file.

An option that is not given is absent from the result, so that the library's default holds.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pmmbridge.errors import PmmError

Given = Mapping[str, Any]
"""The options that were typed, or set in a job file, by name."""


@dataclass(frozen=True)
class Option:
    name: str
    value: str | None
    """What stands for its value in the help; None for a switch."""
    help: str
    convert: Callable[[str], Any] = str
    repeats: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def line_or_none(text: str) -> int | bool:
    return False if text.casefold() in ("none", "no", "false", "0") else int(text)


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _columns(name: str, help: str) -> Option:
    return Option(name, "COLUMNS", help, repeats=True)


COLUMNS = (
    _columns("target", "the columns to fill (default: all that have gaps)"),
    _columns("predictor", "default: all but the id, the design's columns and identifying text"),
    Option("id", "COLUMN", "names each row, and so each donor (default: a unique --on key)"),
    _columns("categorical", "numeric columns whose numbers are codes for categories"),
    _columns("classes", "groups that donors may not cross"),
    Option("universe", "TARGET=RULE", "who was asked, as in 'Job=Age >= 16'", repeats=True),
    Option(
        "missing_codes",
        "COLUMN=CODES",
        "values that mean missing, as in Income=77,99; codes alone apply to every target; "
        "Hours= says that all its values are real",
        repeats=True,
    ),
    _columns("extrapolate", "targets to fill even in a group in which nobody answered"),
)
RULES = (
    Option("edits", "RULE", "what every record must obey, as in 'Onset <= Age'", repeats=True),
    Option("derived", "COLUMN=FORMULA", "computed, as in 'Pay=Hours * Wage'", repeats=True),
    _columns("together", "a block of targets in which a row's gaps share one donor"),
    Option(
        "constant_within",
        "TARGET=GROUP",
        "one value for each group, as in Rent=Household",
        repeats=True,
    ),
    Option("find_edits", None, "also obey the simple rules that all observed rows obey (default)"),
    Option(
        "keep", "FILE", "an earlier --output, whose fills are held where they are still possible"
    ),
)
DESIGN = (
    Option("weight", "COLUMN", "the sampling weights"),
    Option("strata", "COLUMN", "the strata"),
    Option("psu", "COLUMN", "the clusters"),
    Option("fpc", "COLUMN", "each stratum's population size or sampling fraction"),
    _columns("replicates", "replicate weights, as in 'brr_*', in place of strata, psu and fpc"),
    Option("replicate_method", "NAME", "brr, fay, jk1, jk2, jkn, bootstrap or sdr"),
    Option("rho", "NUMBER", "Fay's coefficient (default: read from the weights)", float),
    Option("scale", "NUMBERS", "multiplies the squared deviations: one, or one each", numbers),
    Option("mse", None, "centre replicates on the full sample (default), or on their mean"),
    Option("lonely_psu", "RULE", "fail (default), remove, certainty, adjust or average"),
    Option("df", "N", "degrees of freedom (default: from the design)", int),
)
METHOD = (
    Option(
        "method",
        "NAME",
        "pmm (default), regression, residual or hotdeck; or, to reweight and fill nothing, "
        "propensity or aipw",
    ),
    Option("learner", "NAME", "auto (default), linear, gam, svm, xgboost, forest, lasso, ..."),
    Option("propensity", "NAME", "the learner for who responds (default: logistic regression)"),
    Option("donors", "N", "respondents nearest in score who may donate (default: 20)", int),
    Option("m", "N", "completed files (default: 1)", int),
    Option("seed", "N", "default: 1", int),
    Option("jobs", "N", "cores to use (default: all)", int),
)
ESTIMATES = (
    _columns("mean", "means or, as in 'BMI >= 30', shares, in place of the targets' own"),
    _columns("proportion", "shares of each level, likewise"),
    _columns("total", "add totals or, for a category, counts"),
    Option(
        "quantile",
        "[COLUMN=]Q",
        "add quantiles, as in 0.5 for the numeric targets or Income=0.25,0.75",
        repeats=True,
    ),
    Option("regression", "FORMULA", "add a regression, as in 'Income ~ Age + Sex'", repeats=True),
    Option("family", "NAME", "the regressions': gaussian (default), binomial or poisson"),
    Option("ratio", "A/B", "add a ratio of two totals, as in Cost/Area", repeats=True),
    _columns("contrast", "add each domain's mean less the first's, with a test"),
    Option("reference", "DOMAIN", "the domain to contrast with: a label for each --by"),
    Option(
        "estimate",
        "FILE.py:NAME",
        "add your own function of a table and its weights; it runs code, so no job may hold it",
        repeats=True,
    ),
    _columns("by", "the domains of all but regressions, as in Sex or 'cut(Age, [40, 60])'"),
    Option("where", "RULE", "the subpopulation of every estimate, as in 'Age >= 20'"),
    Option(
        "standardize",
        "GROUPING=SHARES",
        "for means, proportions, ratios and contrasts, as in AgeGroup=young:0.6,old:0.4",
    ),
    Option("json", None, "print the estimates as JSON"),
)
OUTPUT = (
    Option("output", "FILE", "the completed file: .rds, .csv, .xlsx, .sav, .dta, .xpt or .parquet"),
    Option("donor_ids", None, "name each filled value's donor in that file (default)"),
    Option("release", "FILE", "a file for analysts, whose standard errors include the imputation"),
    Option("layout", "NAME", "the release's: replicates (default), stata, sas or mice"),
    Option("release_m", "N", "its completed files (default: those of the estimates)", int),
    Option("tables", "FILE", "the estimates as one table: .csv, .xlsx or another of those"),
    Option("report", "FILE", "an .html report that holds no row or id"),
    Option("overwrite", None, "replace those files if they exist; an input is never replaced"),
)
EVIDENCE = (
    Option("validate", None, "hide known values, fill them and compare (default: in a report)"),
    Option("hide", "SHARE", "the share of known values that it hides (default: 0.2)", float),
    Option(
        "sensitivity",
        "TARGET[=SHIFTS]",
        "its mean if nonrespondents differ, as in Income=-500,0,500; in log odds for yes or no",
        repeats=True,
    ),
    Option("sensitivity_of", "COLUMN", "estimate this derived column in the target's place"),
    Option("sensitivity_plot", "FILE", "draw that in a .png, .pdf or .svg file"),
    Option(
        "explain", "TARGET=ROWS", "a filled value's pool; a row is its id or number", repeats=True
    ),
)
JOINING = (
    Option("join", "FILE", "add this file's columns to the rows of the first", repeats=True),
    _columns("on", "the key that the files share (default: the id)"),
    Option("unmatched", "WAY", "rows that a joined file lacks: fill, or skip as never asked"),
    Option("join_name", "NAME", "as --name, for the joined files"),
    Option("join_header", "LINE", "as --header, for the joined files", line_or_none),
)
READING = (
    Option("name", "NAME", "the sheet or table, where the file holds several"),
    Option("header", "LINE", "the line of column names, from 1, or none", line_or_none),
    Option("delimiter", "CHARACTER", "what parts the cells, if not , ; | or a tab"),
    Option("encoding", "NAME", "such as cp1252, where text is not UTF-8"),
    Option("decimal", "MARK", ". or , where a number such as 1,234 is ambiguous"),
    Option("date_order", "ORDER", "dmy or mdy, where a date such as 01/02/2024 is ambiguous"),
    Option("engine", "NAME", "the reader of R files: rdata (default) or pyreadr"),
)
GROUPS = {
    "columns": COLUMNS,
    "rules": RULES,
    "design (default: a simple random sample)": DESIGN,
    "files to write": OUTPUT,
    "estimates": ESTIMATES,
    "evidence": EVIDENCE,
    "method": METHOD,
    "joining files": JOINING,
    "reading files": READING,
}
ALL = {option.name: option for group in GROUPS.values() for option in group}
_GOES_WITH = {
    "reference": "contrast",
    "family": "regression",
    "contrast": "by",
    "layout": "release",
    "release_m": "release",
}


def add(parser: argparse.ArgumentParser, title: str, options: Sequence[Option]) -> None:
    group = parser.add_argument_group(title)
    for option in options:
        how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if option.value is not None:
            action = "append" if option.repeats else _Once
            how = {"action": action, "type": option.convert, "metavar": option.value}
        group.add_argument(option.flag, help=option.help, default=argparse.SUPPRESS, **how)


def pick(given: Given, options: Sequence[Option]) -> dict[str, Any]:
    return {option.name: given[option.name] for option in options if option.name in given}


def checked(given: Given) -> Given:
    """Refuse what is wrong whatever the file holds, before the library loads."""
    if "file" not in given:
        raise PmmError(
            "Name a file, as in: pmmbridge impute survey.csv. See pmmbridge impute --help."
        )
    if given["file"].lower().endswith(".toml"):
        raise PmmError(f"{given['file']} is a job, not a table. Put --job before it.")
    if given.get("join") and not (given.get("on") or "id" in given):
        raise PmmError("--join needs the key that the files share, as in --on SEQN.")
    if not given.get("join") and pick(given, JOINING[1:]):
        raise PmmError("--on, --unmatched, --join-name and --join-header go with --join FILE.")
    for name, needed in _GOES_WITH.items():
        if name in given and needed not in given:
            raise PmmError(f"{ALL[name].flag} goes with {ALL[needed].flag}.")
    return given


class _Once(argparse.Action):
    """Refuses a second value, of which argparse would silently keep the last."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: Any = None) -> None:
        if getattr(namespace, self.dest, value) != value:
            parser.error(f"{flag} takes one value, and was given two")
        setattr(namespace, self.dest, value)
