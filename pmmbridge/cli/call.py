"""The options of a job, as a call to the library."""

from typing import Any

import pandas as pd

from pmmbridge.cli import names, options
from pmmbridge.cli.options import Given
from pmmbridge.design import Design

_COLUMN_LISTS = {
    "targets": ("target", "target"),
    "predictors": ("predictor", "predictor"),
    "classes": ("classes", "class column"),
    "extrapolate": ("extrapolate", "column to extrapolate"),
}


def library_call(given: Given, frame: pd.DataFrame) -> dict[str, Any]:
    """The arguments of `impute` or `reweight`."""
    design = options.pick(given, options.DESIGN)
    design["method"] = design.pop("replicate_method", None)
    if "replicates" in design:
        matched = names.columns(frame, design["replicates"], "replicate weight")
        # A pattern such as 'PWGTP*' also matches the full sample's weight.
        weight = names.columns(frame, filter(None, [design.get("weight")]), "weight")
        design["replicates"] = [name for name in matched if name not in weight]

    call = options.pick(given, options.METHOD) | names.rules(frame, given)
    call["n_jobs"] = call.pop("jobs", -1)
    for name, (option, role) in _COLUMN_LISTS.items():
        if option in given:
            call[name] = names.columns(frame, given[option], role)
    keys = names.columns(frame, given.get("on", ()), "key")
    names_rows = len(keys) == 1 and frame[keys[0]].is_unique and frame[keys[0]].notna().all()
    coded = call.get("targets", list(frame.columns))
    return call | {
        "design": Design(**design),
        "id": given.get("id", keys[0] if names_rows else None),
        "categorical": names.columns(frame, given.get("categorical", ()), "categorical column"),
        "universe": names.universes(frame, given.get("universe", ())),
        "missing_codes": names.missing_codes(frame, given.get("missing_codes", ()), coded),
    }
