"""The command line. Each command is a module with `add_arguments` and `run`.

A command imports the library inside `run`, so that `--help` answers at once.
"""

import argparse
import gc
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from pmmbridge import __version__
from pmmbridge.cli import estimate, impute, parity, simulate, suggest
from pmmbridge.cli.wording import in_options
from pmmbridge.errors import PmmError
from pmmbridge.errors import suggest as nearest

COMMANDS = {
    "impute": impute,
    "suggest": suggest,
    "estimate": estimate,
    "parity": parity,
    "simulate": simulate,
}


def program() -> int:
    """`main` as a whole process, of which a short run would spend a fifth in the collector.

    Each full collection walks all that the libraries have loaded, as does the one on leaving.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parse(argv)
        with in_options():
            status = COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
        return status
    except PmmError as error:
        print(f"pmmbridge: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pmmbridge: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as after `| head`; Python would flush again on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where argparse would print all the options first."""
        if "expected one argument" in message:
            message += " (join a value that starts with - to its option by =)"
        raise PmmError(f"{message}. See {self.prog} --help.")


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="pmmbridge",
        description="Survey imputation by predictive mean matching on machine-learning scores.",
    )
    parser.add_argument("--version", action="version", version=f"pmmbridge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(
            name, help=summary, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        command, word = commands.choices[arguments.command], unknown[0].partition("=")[0]
        if word.startswith("-"):
            flags = re.findall(r"--[\w-]+", command.format_help())
            hint = nearest(word, flags)
        else:
            hint = " Repeat an option for each value, and quote a value that has spaces."
        raise PmmError(f"{command.prog} does not take {word!r}.{hint}")
    return arguments
