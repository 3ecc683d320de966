"""A released file in SAS."""

import re
from collections.abc import Hashable, Iterator

from pmmbridge.results.release.layouts import Release
from pmmbridge.results.release.programs.source import (
    SourceFile,
    one_line,
    replicate_names,
    scales,
    wrapped,
)


def sas(release: Release, source: SourceFile) -> Iterator[str]:
    design, copy = release.design, _sas_name(release.keys[0])
    name = "'{}'".format(one_line(source.unpacked).replace("'", "''"))
    kinds = {".csv": "dlm", ".tsv": "dlm", ".dta": "dta", ".sav": "sav", ".xlsx": "xlsx"}
    yield "options validvarname=v7;"
    if source.kind == ".xpt":
        yield f"%xpt2loc(libref=work, filespec={name});"
        yield "data survey; set _last_; run;"
    elif source.kind in kinds and (source.decimal == "." or not source.is_text):
        yield f"proc import datafile={name} out=survey dbms={kinds[source.kind]} replace;"
        if source.is_text:
            yield f"  delimiter='{ord(source.delimiter):02x}'x; guessingrows=max;"
        yield "run;"
    else:
        yield "/* First convert the file to a data set named survey. */"
    example = _sas_name(source.example)
    weight = [] if design.weight is None else [f"  weight {_sas_name(design.weight)};"]
    if release.layout == "replicates":
        first, *_, last = replicate_names(design)
        yield f"proc surveymeans data=survey varmethod=brr(fay={design.rho}) mean clm;"
        yield from [*weight, f"  repweights {first}-{last} / df={release.df};"]
        yield from [f"  var {example};", "run;"]
        return
    if copy != "_Imputation_":
        yield f"data survey; set survey(rename=({copy}=_Imputation_)); if _Imputation_ > 0; run;"
    option = " varmethod=jackknife" * bool(design.replicates)
    if design.fpc is not None:
        sizes = release.table[design.fpc].astype(float)
        kind = "rate" if (sizes <= 1).all() else "total"
        if design.strata is None:
            option = f" {kind}={sizes.iloc[0]:.15g}"
        else:
            yield f"data fpc; set survey; _{kind.upper()}_ = {_sas_name(design.fpc)}; run;"
            option = f" {kind}=fpc"
    yield f"proc surveymeans data=survey{option};"
    yield from ["  by _Imputation_;", *weight]
    for role, column in {"strata": design.strata, "cluster": design.psu}.items():
        yield from [] if column is None else [f"  {role} {_sas_name(column)};"]
    if design.replicates:
        names = map(_sas_name, design.replicates)
        yield from wrapped(["  repweights", *names, "/ jkcoefs=", *scales(design), ";"])
    yield from [f"  var {example};", "  ods output statistics=means;", "run;"]
    yield f"proc mianalyze data=means edf={release.df}; modeleffects Mean; stderr StdErr; run;"


def _sas_name(name: Hashable) -> str:
    """As `proc import` spells it."""
    return re.sub(r"[^A-Za-z0-9_]", "_", str(name))
