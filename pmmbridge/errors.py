"""The one error and the one warning, with the phrases their messages share."""

import re
import sys
import warnings
from ast import literal_eval
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from importlib import import_module
from itertools import islice
from types import FrameType, ModuleType

# A message holds its arguments and rows as data, between two private-use characters.
_MARKED = re.compile("\ue000([^\ue000\ue001]*)\ue001")
_ROWS_SHOWN = 5


class Wording:
    """How one kind of caller spells arguments and rows. This one is Python's."""

    def argument(self, name: str, *value: object) -> str:
        name = name.rpartition(".")[2]  # as in design.method, which is not impute's method
        return f"{name}={value[0]!r}" if value else name

    def row(self, label: object) -> object:
        return label

    def example(self, ours: str, in_r: str) -> str:
        return ours

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Within this block, it is the one that `worded` uses."""
        token = _IN_USE.set(self)
        try:
            yield
        finally:
            _IN_USE.reset(token)

    def word(self, template: str) -> str:
        return _MARKED.sub(self._part, template)

    def _part(self, mark: re.Match[str]) -> str:
        try:
            kind, *parts = literal_eval(mark[1])
        except (SyntaxError, TypeError, ValueError):
            return mark[0]  # a user's own text
        if kind == "argument":
            return self.argument(*parts)
        if kind == "example":
            return self.example(*parts)
        count, *labels = parts
        shown = ", ".join(str(self.row(label)) for label in labels)
        return shown if count == len(labels) else f"{shown} and {count - len(labels)} more"


_IN_USE = ContextVar[Wording]("wording")


def worded(template: str) -> str:
    """For text that is returned, as a summary is, and so reaches no handler of errors."""
    return _IN_USE.get(Wording()).word(template)


def example(ours: str, in_r: str) -> str:
    """A piece of an expression in a message, which an R formula would spell otherwise."""
    return f"\ue000{('example', ours, in_r)!r}\ue001"


def argument(name: str, *value: object) -> str:
    """An argument in a message, with the value to paste if there is one."""
    return f"\ue000{('argument', name, *map(_literal, value))!r}\ue001"


def row_list(labels: Sequence) -> str:
    """The first few rows in a message, by their labels in the table's index."""
    return f"\ue000{('rows', len(labels), *map(_literal, labels[:_ROWS_SHOWN]))!r}\ue001"


def _literal(value: object) -> object:
    if isinstance(value, dict):
        return {_literal(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    is_plain = value is None or type(value) in (bool, int, float, str)
    return value if is_plain and repr(value) not in ("nan", "inf", "-inf") else str(value)


class PmmError(ValueError):
    """A refusal. The message names the cause and the remedy.

    Attributes:
        argument: The argument that decides, if the message names one.
        column: The column at fault, if there is one.
        rows: The labels of the rows at fault.
        template: The message, which a `Wording` spells for the command line or for R.
    """

    def __init__(self, template: str, column: Hashable = None, rows: Sequence = ()) -> None:
        super().__init__(Wording().word(template))
        self.template, self.column, self.rows = template, column, list(rows)
        named = re.search("\ue000\\('argument', '([\\w.]+)'", template)
        self.argument = named[1] if named else None


class PmmWarning(UserWarning):
    """Something that the caller should know about a result. It has a `template` too."""

    def __init__(self, template: str) -> None:
        super().__init__(Wording().word(template))
        self.template = template


def warn(message: str) -> None:
    """Warn at the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pmmbridge":
        frame, level = frame.f_back, level + 1
    warnings.warn(PmmWarning(message), stacklevel=level)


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
        raise PmmError(f"{owner} needs these settings too: {', '.join(map(argument, lacking))}.")


def whole_number(value: object, name: str, minimum: int) -> int:
    """An argument that must be an integer of at least `minimum`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < minimum:
        as_float = isinstance(value, float) and value.is_integer() and value >= minimum
        hint = f" Write it as {value:.0f}." if as_float else ""
        raise PmmError(
            f"{argument(name)} must be a whole number of at least {minimum}, not {value!r}.{hint}"
        )
    return value.__index__()


def check_seed(seed: object) -> int:
    value = whole_number(seed, "seed", 0)
    if value >= 2**32:
        raise PmmError(f"{argument('seed')} must be below 2**32, not {value}.")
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
