"""Files cross between real R and pmmbridge, in both directions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pmmbridge import PmmError
from pmmbridge.io import read, write, write_simulation
from pmmbridge.r.environment import rscript

SAVED_BY_R = Path(__file__).parents[1] / "tests" / "data" / "rds-files"


@pytest.fixture
def in_r(tmp_path):
    def run(code, *arguments):
        script = tmp_path / "check.R"
        script.write_text(f"args <- commandArgs(TRUE)\nsetwd(args[1])\n{code}")
        return rscript(script, tmp_path, *arguments)

    return run


def test_r_reads_our_types_and_missing_values(tmp_path, in_r):
    frame = pd.DataFrame(
        {
            "real": [0.1, np.nan, -np.inf],
            "count": pd.array([1, None, 3], "Int64"),
            "large": [2**40, 0, -(2**31)],
            "flag": pd.array([True, None, False], "boolean"),
            "text": ["é", None, ""],
            "level": pd.Categorical(["b", None, "a"], ["b", "a", "unused"]),
            "rank": pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True),
            "day": pd.to_datetime(["1950-02-03", None, "2024-02-29"]),
            "time": pd.to_datetime(["2024-07-01 12:30", None, None]).tz_localize("Europe/Paris"),
            "coded": [1.0, 2.0, np.nan],
        },
        index=[5, 0, 2],
    )
    frame.attrs = {"variable_labels": {"coded": "Sex"}, "value_labels": {"coded": {1: "F", 2: "M"}}}
    write(frame, tmp_path / "ours.rds")
    code = r"""
    expected <- data.frame(
      real = c(0.1, NA, -Inf), count = c(1L, NA, 3L), large = c(2^40, 0, -2^31),
      flag = c(TRUE, NA, FALSE), text = c("\u00e9", NA, ""),
      level = factor(c("b", NA, "a"), c("b", "a", "unused")),
      rank = ordered(c("lo", "hi", NA), c("lo", "hi")),
      day = as.Date(c("1950-02-03", NA, "2024-02-29")),
      time = as.POSIXct(c("2024-07-01 12:30", NA, NA), "Europe/Paris"))
    expected$coded <- haven::labelled(c(1, 2, NA), c(F = 1, M = 2), "Sex")
    class(expected$coded) <- "haven_labelled"
    ours <- readRDS("ours.rds")
    cat(identical(ours, expected), names(ours)[!mapply(identical, ours, expected)])
    """
    assert in_r(code).split() == ["TRUE"]


@pytest.mark.parametrize("prelude", ["", "library(haven)"])
def test_mice_loads_a_long_table_with_labels(tmp_path, in_r, prelude):
    frame = pd.DataFrame(
        {
            ".imp": np.repeat([0, 1, 2], 3),
            ".id": [1, 2, 3] * 3,
            "y": [1, np.nan, 3, 1, 1, 3, 1, 3, 3],
            "sex": [1, 2, np.nan, 1, 2, 2, 1, 2, 1],
        }
    )
    frame.attrs["value_labels"] = {"sex": {1: "F", 2: "M"}}
    write(frame, tmp_path / "long.rds")
    code = f"""{prelude}
    long <- readRDS("long.rds")
    second <- mice::complete(mice::as.mids(long), 2)
    cat(second$y, unclass(second$sex), levels(haven::as_factor(long$sex)))
    """
    assert in_r(code).split() == ["1", "3", "3", "1", "2", "1", "F", "M"]


def test_haven_reads_our_spss_and_stata_files(tmp_path, in_r):
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["b", None, "a"]),
            "day": pd.to_datetime(["1950-02-03", None, "2024-02-29"]),
        }
    )
    write(frame, tmp_path / "a.sav")
    write(frame, tmp_path / "a.dta")
    code = """
    for (d in list(haven::read_sav("a.sav"), haven::read_dta("a.dta")))
      cat(as.character(haven::as_factor(d$level)), format(d$day), "")
    """
    assert in_r(code).split() == ["b", "NA", "a", "1950-02-03", "NA", "2024-02-29"] * 2


def test_r_indexes_a_simulation_as_the_authors_do(tmp_path, in_r):
    array = np.arange(42.0).reshape(3, 7, 2)
    write_simulation(array, 1.5, tmp_path / "sim.rds")
    printed = in_r('s <- readRDS("sim.rds"); cat(s[[1]][, , 2][3, ], s[[2]])')
    assert list(map(float, printed.split())) == [*array[2, :, 1], 1.5]


@pytest.mark.filterwarnings("ignore:Some columns share a name")
def test_both_engines_equal_readrds(in_r):
    """R prints each cell, with numbers in hexadecimal so that every bit counts."""
    code = r"""
    invisible(lapply(c("bit64", "haven"), loadNamespace))
    spell <- function(x) {
      text <- if (inherits(x, c("Date", "POSIXct"))) format(x, "%F %T", tz = "UTC")
        else if (is.factor(x) || is.character(x)) as.character(x)
        else sprintf("%a", as.double(x))
      ifelse(is.na(x) | is.na(text), "<NA>", text)
    }
    for (file in args[-1]) {
      table <- readRDS(file)
      columns <- if (is.matrix(table)) list(as.vector(unclass(table))) else as.list(table)
      cat(unlist(lapply(columns, spell)), sep = "|")
      cat("\n")
    }
    """
    files = sorted(set(SAVED_BY_R.glob("*.rds")) - {SAVED_BY_R / "sim_list.rds"})
    refused = []
    for file, line in zip(files, in_r(code, *files).splitlines(), strict=True):
        for engine in ("rdata", "pyreadr"):
            try:
                frame = read(file, engine=engine)
            except PmmError:
                refused.append((engine, file.stem))
                continue
            cells = [cell for name in frame for cell in frame[name].tolist()]
            for cell, text in zip(cells, line.split("|"), strict=True):
                assert equals(cell, text), (file.name, engine, cell, text)
    beyond = ["ascii", "ascii_yNA", "col_int64", "col_labelledspss", "col_scale", "names_dup"]
    assert refused == [("pyreadr", stem) for stem in beyond]


def equals(cell, text):
    if pd.isna(cell) or text == "<NA>":
        return pd.isna(cell) and text == "<NA>"
    if isinstance(cell, pd.Timestamp):
        return f"{cell:%Y-%m-%d %H:%M:%S}" == text
    return cell == (text if isinstance(cell, str) else float.fromhex(text))


def test_a_table_is_found_among_models_and_no_code_runs(tmp_path, in_r):
    code = """
    survey <- data.frame(y = c(1, NA, 3), id = c("a", NA, "c"))
    fit <- mgcv::gam(mpg ~ s(wt), data = mtcars)
    long <- reformulate(paste0("x", 1:500))
    others <- list(as.raw(1:3), sapply, ggplot2::geom_point, as.environment("package:stats"))
    counts <- table(survey)
    delayedAssign("promise", file.create("ran"))
    for (form in c("binary", "ascii")) suppressWarnings(save(
      fit, long, others, counts, promise, survey,
      file = paste0(form, ".RData"), ascii = form == "ascii", eval.promises = FALSE))
    """
    in_r(code)
    expected = pd.DataFrame({"y": [1, np.nan, 3], "id": ["a", None, "c"]})
    for form in ("binary", "ascii"):
        pd.testing.assert_frame_equal(read(tmp_path / f"{form}.RData"), expected)
    assert not (tmp_path / "ran").exists()
