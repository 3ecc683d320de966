"""Which columns are targets and predictors, where the caller does not say."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

from pmmbridge.columns import find_columns
from pmmbridge.data.table import Reader
from pmmbridge.data.variables import Kind, Variable, read_variable, stray_words
from pmmbridge.errors import PmmError, argument, some, warn

MOST_CELLS = 400_000_000


def columns_with_gaps(reader: Reader, names: Sequence[Hashable]) -> dict[Hashable, Variable]:
    """The default targets: all that have a gap, and could be filled."""
    return {
        variable.name: variable
        for variable in columns_with_values(reader, names)
        if (variable.missing.any() or _stray_words(reader, variable))
        and not _useless(variable, by_default=True)
    }


def columns_with_values(reader: Reader, names: Sequence[Hashable]) -> Iterator[Variable]:
    """Those that hold no lists or records."""
    return filter(
        None, (_read_if_values(reader, name) for name in find_columns(reader.frame, names))
    )


def usable_predictors(
    reader: Reader, asked: object, targets: Sequence[Hashable], reserved: Mapping[Hashable, str]
) -> tuple[dict[Hashable, Variable], dict[Hashable, str]]:
    """The predictors, and the columns that could not be, with the reason."""
    frame, usable = reader.frame, {}
    dropped = dict(reserved) if asked is None else {}
    offered = [name for name in frame.columns if name not in dropped] if asked is None else asked
    names = [name for name in find_columns(frame, offered, "predictor") if name not in targets]
    if len(names) * len(frame) > MOST_CELLS:
        raise PmmError(
            f"{len(names):,} predictors by {len(frame):,} rows is past the limit of "
            f"{MOST_CELLS:,} values. Name fewer in {argument('predictors')}."
        )
    for name in names:
        variable = _read_if_values(reader, name) if asked is None else reader.read(name)
        if variable is None:
            dropped[name] = "holds lists or records"
            continue
        if words := _stray_words(reader, variable):
            warn(
                f"The predictor {name!r} holds numbers, so {some([repr(w) for w in words])} "
                "count as gaps."
            )
            variable = _without_stray_words(reader, variable)
        if reason := _useless(variable, by_default=asked is None):
            dropped[name] = reason
        else:
            usable[name] = variable
    return usable, dropped


def further_predictors(reader: Reader, names: Sequence[Hashable]) -> list[Variable]:
    """Those that could be predictors. The caller did not ask for them, so none is refused."""
    variables = []
    for name in names:
        with suppress(PmmError):
            variables.append(_without_stray_words(reader, reader.read(name)))
    return [variable for variable in variables if not _useless(variable, by_default=True)]


def _without_stray_words(reader: Reader, variable: Variable) -> Variable:
    if not (words := _stray_words(reader, variable)):
        return variable
    name = variable.name
    return read_variable(reader.frame[name], [*reader.codes.get(name, ()), *words])


def _stray_words(reader: Reader, variable: Variable) -> list[str]:
    return [] if variable.name in reader.categorical else list(stray_words(variable).values())


def _read_if_values(reader: Reader, name: Hashable) -> Variable | None:
    try:
        return reader.read(name)
    except PmmError:
        if reader.frame[name].dtype.kind == "f":
            raise
        return None


def _useless(variable: Variable, by_default: bool) -> str | None:
    known = variable.values[~variable.missing]
    if not len(known):
        return "empty"
    if len(known) == len(variable.values) and known.min() == known.max():
        return "constant"
    if by_default and variable.kind is Kind.CATEGORY and not stray_words(variable):
        distinct = len(variable.levels)
        if distinct > max(len(known) / 2, 10) or distinct == len(variable.values):
            return "looks like an identifier"
    return None
