"""Fill a survey file's gaps, estimate, and write a report.

Estimates go to standard output and everything else to standard error. COLUMNS is a name, several
with commas between them, or a quoted pattern such as 'brr_*'; its option may also be repeated.
"""

import argparse

from pmmbridge.cli import job_file, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]\n       %(prog)s --job TOML [options]"
    parser.epilog = (
        "Example: pmmbridge impute survey.csv --target Income,Cholesterol --weight Weight "
        "--strata Stratum --psu PSU --id ID --output completed.rds --report report.html"
    )
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="an R, CSV, Excel, Parquet, SPSS, Stata or SAS file"
    )
    parser.add_argument("--job", metavar="TOML", help="take options from a file; those here win")
    for title, group in options.GROUPS.items():
        options.add(parser, title, group)


def run(arguments: argparse.Namespace) -> int:
    typed = {name: value for name, value in vars(arguments).items() if value is not None}
    given = options.checked((job_file.load(arguments.job) if arguments.job else {}) | typed)
    from pmmbridge.cli.job import run_job

    run_job(given)
    return 0
