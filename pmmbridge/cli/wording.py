"""The library's messages, respelled for someone who has options and no Python."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pmmbridge.errors import PmmError

_ARGUMENTS = "name|header|encoding|decimal|date_order|engine|method|learner|propensity"
_SPELLINGS = (
    (r"read\(path, (.*?)\)(?=[ .]|$)", r"\1"),
    (r"\bheader=False", "--header none"),
    (rf"(?<![\w'\"-])({_ARGUMENTS})=(?=['\"\d])", r"--\1 "),
    (r"(?<![\w'\"-])(missing_codes|lonely_psu)\b", r"--\1"),
    (r"the design's (?:--)?(lonely_psu|rho|scale)", r"--\1"),
    (r"--(date|missing|lonely)_", r"--\1-"),
    (r"\bn_jobs\b", "--jobs"),
    (r"ask to overwrite it", "add --overwrite"),
    (r"reweight with 'aipw'", "--method aipw"),
    (r"impute's --method", "--method"),
    (r"were made: method is", "were made: --replicate-method is"),
    (
        r"^method, rho and scale(.*)name replicates",
        r"--replicate-method, --rho and --scale\1add --replicates",
    ),
    (r"^rho goes with --method", "--rho goes with --replicate-method"),
)


def respelled(message: str, joined: bool = False) -> str:
    for pattern, spelling in _SPELLINGS:
        message = re.sub(pattern, spelling, message)
    return re.sub(r"--(name|header) ", r"--join-\1 ", message) if joined else message


@contextmanager
def in_options(joined: bool = False) -> Iterator[None]:
    """Respell a refusal from this block. `joined` says that it is about a joined file."""
    try:
        yield
    except PmmError as error:
        raise PmmError(respelled(str(error), joined)) from error


@contextmanager
def rows_from_one(needed: bool) -> Iterator[None]:
    """pandas numbers a file's rows from 0, and its reader from 1."""

    def shifted(rows: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda row: str(int(row[0]) + 1), rows[0])

    try:
        yield
    except PmmError as error:
        if not needed:
            raise
        raise PmmError(re.sub(r"(?:in |\()rows \d+(?:, \d+)*", shifted, str(error))) from error
