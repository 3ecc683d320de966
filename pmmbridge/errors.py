"""The one error and the one warning, with the phrases their messages share."""

import sys
import warnings
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from itertools import islice
from types import FrameType, ModuleType


class PmmError(ValueError):
    """A refusal. The message names the cause and the remedy."""


class PmmWarning(UserWarning):
    """Something that the caller should know about a result."""


def warn(message: str) -> None:
    """Warn at the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pmmbridge":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PmmWarning, stacklevel=level)


def some(items: Collection[object], limit: int = 5) -> str:
    """The first few items, as in "3, 8, 9 and 12 more"."""
    shown = ", ".join(str(item) for item in islice(items, limit))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def suggest(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or nothing if none is near."""
    by_text = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_text, n=1)
    return f" Did you mean {by_text[nearest[0]]!r}?" if nearest else ""


def choose(name: object, choices: Collection[str], what: str) -> str:
    """The choice that `name` spells, in any letter case."""
    spelling = str(name).casefold()
    for choice in choices:
        if choice.casefold() == spelling:
            return choice
    raise PmmError(
        f"Unknown {what} {name!r}.{suggest(name, choices)} Choose from: {', '.join(choices)}."
    )


def check_settings(
    owner: str, given: Collection[str], known: Collection[str], required: Collection[str] = ()
) -> None:
    """Refuse a keyword that `owner` does not know, or the lack of one that it needs."""
    for setting in given:
        if setting not in known:
            raise PmmError(
                f"{owner} has no setting {setting!r}.{suggest(setting, known)} "
                f"Its settings are: {', '.join(known)}."
            )
    if lacking := [setting for setting in required if setting not in given]:
        raise PmmError(f"{owner} needs these settings too: {', '.join(lacking)}.")


def whole_number(value: object, name: str, minimum: int) -> int:
    """An argument that must be an integer of at least `minimum`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < minimum:
        as_float = isinstance(value, float) and value.is_integer() and value >= minimum
        hint = f" Write it as {value:.0f}." if as_float else ""
        raise PmmError(f"{name} must be a whole number of at least {minimum}, not {value!r}.{hint}")
    return value.__index__()


def check_seed(seed: object) -> int:
    value = whole_number(seed, "seed", 0)
    if value >= 2**32:
        raise PmmError(f"seed must be below 2**32, not {value}.")
    return value


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise PmmError(
            f"{purpose} needs the package {error.name}. "
            f'In the pmmbridge folder, run: pip install ".[{extra}]"'
        ) from error
