"""Draft a job file from a survey's data, with the evidence for each line.

Save what it prints, check that against the questionnaire, and run it with: pmmbridge impute --job.
Any option given here is kept in the draft.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pmmbridge.cli import options
from pmmbridge.cli.wording import in_options

if TYPE_CHECKING:
    from pmmbridge.job.suggest.draft import Suggestion

_DRAFTED = ("target", "predictor", "id", "categorical", "universe", "missing_codes", "extrapolate")
_MOST_ESTIMATED = 10
_HEADING = """\
# Drafted from the data. Check each line against the questionnaire, then run:
#     pmmbridge impute --job THIS_FILE --output completed.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: pmmbridge suggest survey.csv --weight Weight --psu PSU > job.toml"
    parser.add_argument("file", metavar="FILE", help="a table, as for the impute command")
    options.add(parser, "columns", [options.ALL[name] for name in _DRAFTED])
    for title, group in options.GROUPS.items():
        if group in (options.DESIGN, options.JOINING, options.READING):
            options.add(parser, title, group)


def run(arguments: argparse.Namespace) -> int:
    given = options.checked(vars(arguments))
    import pandas as pd

    from pmmbridge.cli import tables, unmatched
    from pmmbridge.cli.call import library_call
    from pmmbridge.job.suggest import suggest
    from pmmbridge.job.suggest.draft import Suggestion

    frame, lacking = tables.load_joined(given)
    with in_options(counted=isinstance(frame.index, pd.RangeIndex)):
        call = library_call(given, pd.DataFrame(frame))
        drafted = suggest(frame, **{name: call[name] for name in call if name != "n_jobs"})
    lines = [Suggestion(*row) for row in drafted.evidence.itertuples(index=False)]
    source = [*_source(given)]
    doubts = unmatched.in_doubt(lacking, drafted.get("targets", ()), given, drafted)
    if files := "; ".join(str(file) for file, _ in doubts):
        advice = _comment(f'{files}. If they were never asked, write "skip"')
        source.append(f'unmatched = "fill"  {advice}')
    text = "\n".join([_HEADING, *source, *_estimates(drafted), *_drafted(drafted, lines), ""])
    sys.stdout.buffer.write(text.encode())  # TOML is UTF-8, whatever the terminal's encoding
    return 0


def _source(given: Mapping[str, Any]) -> Iterator[str]:
    """The files and the design. Paths are absolute, so that the job may be saved anywhere."""

    def located(path: str) -> str:
        return os.path.abspath(os.path.expanduser(path))

    yield f"file = {_toml(located(given['file']))}"
    for name, value in options.pick(
        given, options.JOINING + options.READING + options.DESIGN
    ).items():
        yield f"{name} = {_toml([*map(located, value)] if name == 'join' else value)}"


def _estimates(drafted: Mapping[str, Any]) -> Iterator[str]:
    if len(drafted.get("targets", ())) > _MOST_ESTIMATED:
        yield "mean = []  # no estimates, which take many times longer than the completed file"


def _drafted(drafted: Mapping[str, Any], lines: Sequence["Suggestion"]) -> Iterator[str]:
    names = [name for name in drafted if name != "design"]
    # In TOML, a key that follows a table would belong to it.
    for name in sorted(
        names, key=lambda n: (isinstance(drafted[n], dict), n != "id", n != "targets")
    ):
        value, own = drafted[name], [line for line in lines if line.argument == name]
        if isinstance(value, dict):
            yield f"\n[{name}]"
            for key, entry in value.items():
                yield from (_comment(line.evidence) for line in own if line.key == key)
                yield f"{_key(key)} = {_toml(entry)}"
        elif isinstance(value, list):
            yield f"\n{name} = ["
            yield from (f"    {_item(line)}" for line in own)
            yield "]"
        else:
            yield f"{name} = {_toml(value)}  {_comment(own[0].evidence)}"


def _item(line: "Suggestion") -> str:
    if line.value is None:
        return _comment(f"not {line.key!r}: {line.evidence}")
    return f"{_toml(line.value)},  {_comment(line.evidence) if line.evidence else ''}".rstrip()


def _key(name: object) -> str:
    return str(name) if re.fullmatch(r"[\w-]+", str(name), re.ASCII) else _toml(str(name))


def _toml(value: object) -> str:
    """JSON writes texts, numbers and lists as TOML does, but for one control character."""
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    """On one line, whatever a column's name holds."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
