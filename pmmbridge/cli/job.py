"""One run of the impute command: the checks, the work, the files, and then the estimates."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import pandas as pd

from pmmbridge import io
from pmmbridge.api import Imputation, Reweighting, impute, reweight
from pmmbridge.cli import evidence, options, outputs, printing, questions, tables, unmatched
from pmmbridge.cli.call import library_call
from pmmbridge.cli.options import Given
from pmmbridge.cli.printing import Titled
from pmmbridge.cli.wording import in_options
from pmmbridge.data.table import Reader
from pmmbridge.errors import PmmError, choose, warn
from pmmbridge.imputation.settings import DONATING, IMPUTING, METHODS, WEIGHTING
from pmmbridge.job.job import make_job

_ONLY_WITH: dict[str, Sequence[str]] = {
    **dict.fromkeys(("classes", *(option.name for option in options.RULES)), DONATING),
    "m": [method for method in IMPUTING if method != "regression"],
    "donors": ["pmm"],
    **{
        role: [name for name, method in METHODS.items() if role in method.learner_roles]
        for role in ("learner", "propensity")
    },
}
_NEED_FILLS = ("release", "validate", "hide", "sensitivity", "explain")
_NEVER_IDLE = ("classes", "edits", "derived", "together", "constant_within", "keep")


def run_job(given: Given) -> None:
    given = _for_method(given)
    outputs.check(given)
    frame, lacking = tables.load_joined(given)
    bare, labels = pd.DataFrame(frame), frame.attrs.get("value_labels", {})
    with in_options(counted=isinstance(frame.index, pd.RangeIndex)):
        call = library_call(given, bare)
        reader = Reader(bare, call["missing_codes"], labels, call["categorical"])
        targets = _targets(frame, call)
        asked = questions.plan(given, reader, targets)
        unmatched.refuse(unmatched.in_doubt(lacking, targets, given, call))
        call["universe"] = unmatched.universes(lacking, targets, call)
        checks = evidence.plan(given, reader, call["id"], targets)
        result = (impute if given["method"] in IMPUTING else reweight)(frame, **call)
        print(f"{result!r}\n", file=sys.stderr)

        # The files come first, so that a refused estimate or a closed pipe loses no work.
        found = _files_and_evidence(result, given, checks)
        records, refusals = questions.answer(result, asked)
        _show(result, given, records, found, labels)
        if refusals:
            sys.stdout.flush()
            raise PmmError(" ".join(refusals[:3]))


def _for_method(given: Given) -> Given:
    """Without the options that only other methods take, so that one job can try them all."""
    method = choose(given.get("method", "pmm"), IMPUTING + WEIGHTING, "method")
    needing = [name for name in _NEED_FILLS if given.get(name)]
    if needing and method in WEIGHTING:
        raise PmmError(f"--{needing[0]} needs a method that fills the gaps, not {method}.")
    idle = [name for name, users in _ONLY_WITH.items() if name in given and method not in users]
    for name in idle:
        flag = options.ALL[name].flag
        if name in _NEVER_IDLE or (name == "m" and given[name] != 1):
            raise PmmError(f"{flag} needs --method {' or '.join(_ONLY_WITH[name])}, not {method}.")
        warn(f"{flag} has no effect with --method {method}.")
    return {name: given[name] for name in given if name not in idle} | {"method": method}


def _targets(frame: pd.DataFrame, call: Given) -> list[Hashable]:
    """The estimates are checked before the work, and so need the default targets early."""
    if "targets" in call:
        return call["targets"]
    needed = ("design", "id", "classes", "universe", "missing_codes", "categorical", "derived")
    found = make_job(frame, None, [], **{name: call.get(name) for name in needed}).targets
    return [name for name in frame.columns if name in found]


def _files_and_evidence(
    result: Imputation | Reweighting, given: Given, checks: evidence.Wanted
) -> list[Titled]:
    save = partial(outputs.save, given)
    if isinstance(result, Reweighting):
        save("output", result.write)
        save("report", result.report)
        return []
    save("output", result.write, donors="donor_ids")
    save("release", result.release, layout="layout", m="release_m")
    validation = [*evidence.validation(result, checks)]  # before the report, which shows it
    save("report", result.report, validate="validate")
    return [*validation, *evidence.others(result, checks)]


def _show(
    result: Imputation | Reweighting,
    given: Given,
    records: list,
    found: list[Titled],
    labels: Mapping,
) -> None:
    if records and "tables" in given:
        outputs.save(given, "tables", partial(io.write, printing.as_table(records)))
    if given.get("json"):
        print(printing.as_json(result, records, found))
    elif records or found:
        print(printing.as_text(records, labels, found))
