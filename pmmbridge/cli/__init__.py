"""The command line. Each command is a module with `add_arguments` and `run`.

A command imports the library inside `run`, so that `--help` answers at once.
"""

import argparse
import sys
import warnings
from collections.abc import Sequence

from pmmbridge import __version__
from pmmbridge.cli import estimate, parity, simulate
from pmmbridge.errors import PmmError

COMMANDS = {"estimate": estimate, "parity": parity, "simulate": simulate}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return COMMANDS[arguments.command].run(arguments)
    except PmmError as error:
        print(f"pmmbridge: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pmmbridge: interrupted", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pmmbridge",
        description="Survey imputation by predictive mean matching on machine-learning scores.",
    )
    parser.add_argument("--version", action="version", version=f"pmmbridge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(commands.add_parser(name, help=summary, description=module.__doc__))
    return parser


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"pmmbridge: warning: {message}", file=sys.stderr)
