"""Estimate a mean as the R function f_ML does."""

import argparse
import json

from pmmbridge.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", help="a table with columns y, r, w and predictors, or R's seven columns in order"
    )
    parser.add_argument(
        "--method",
        default="GAM",
        help="Naive, Reg, PMM1, GAM, KNN, SVM, XGBOOST or a learner's name (default: GAM)",
    )
    parser.add_argument("--seed", type=int, default=123, help="default: 123, as in R")
    parser.add_argument("--jobs", type=int, default=-1, help="cores to use (default: all)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    options.add(parser, "reading the file", options.READING)


def run(arguments: argparse.Namespace) -> int:
    from pmmbridge.cli import tables
    from pmmbridge.reference import f_ML

    table = tables.load(vars(arguments))
    result = f_ML(table, arguments.method, seed=arguments.seed, n_jobs=arguments.jobs)
    if arguments.json:
        fields = ("method", "estimate", "best_params", "notes")
        print(json.dumps({field: getattr(result, field) for field in fields}, indent=2))
    else:
        print(f"{result.estimate:.15g}")
    return 0
