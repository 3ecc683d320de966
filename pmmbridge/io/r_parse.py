"""R's serialisation format, parsed by rdata into a tree of plain nodes. Nothing is evaluated."""

import sys
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from struct import Struct
from types import ModuleType
from typing import Any

import numpy as np

from pmmbridge.errors import PmmError
from pmmbridge.io.disk import check_shape

MAX_DEPTH = 300

_CHAR, _RAW, _END = 9, 24, 254  # R's type codes
_LATIN1, _UTF8 = 1 << 2, 1 << 3


def _import_parser() -> ModuleType:
    """rdata's parser alone: its package imports xarray, which takes longer than most jobs."""
    spec = find_spec("rdata")
    skip_package = spec is not None and "rdata" not in sys.modules
    if spec and skip_package:
        sys.modules["rdata"] = module_from_spec(spec)
    try:
        for dialect in ("_ascii", "_binary", "_xdr"):
            import_module(f"rdata.parser.{dialect}")
        return sys.modules["rdata.parser"]
    finally:
        if skip_package:  # a later `import rdata` must find nothing half loaded
            for name in [name for name in sys.modules if name.partition(".")[0] == "rdata"]:
                del sys.modules[name]


rdata: Any = _import_parser()


class _Checked(rdata._parser.Parser):
    """Refuses what rdata would let through: negative lengths and endless nesting."""

    depth = 0

    def parse_R_object(self, *args: Any, **kwargs: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise PmmError(
                f"its objects are nested past the limit of {MAX_DEPTH} levels. "
                "Save the table alone, with saveRDS."
            )
        parsed = super().parse_R_object(*args, **kwargs)
        self.depth -= 1
        return parsed

    def _parse_array(self, dtype: Any) -> Any:
        length = self.parse_int()
        check_shape(length, 1)
        values = self._parse_array_values(dtype, length)
        if len(values) != length:
            raise EOFError("a vector ends early")
        return values


class _Ascii(_Checked, rdata._ascii.ParserASCII):
    pass


class _Native(_Checked, rdata._binary.ParserBinary):
    pass


class _Xdr(_Checked, rdata._xdr.ParserXDR):
    """The usual dialect, with a short cut for text, where rdata builds objects cell by cell."""

    def _parse_vector_value(self, *args: Any) -> list[Any]:
        start = self.file.tell()
        if self.file.read(8)[7:] != bytes([_CHAR]):
            self.file.seek(start)
            return super()._parse_vector_value(*args)
        self.file.seek(start)
        take, head = self.file.read, Struct(">ii").unpack
        cells: list[Any] = []
        for _ in range(self.parse_int()):
            flags, size = head(take(8))
            if flags & 0xFF != _CHAR or size < -1:
                raise ValueError("a text vector holds something else")
            cells.append(None if size < 0 else (flags >> 12, take(size)))
        return cells


_DIALECTS = {b"X\n": _Xdr, b"A\n": _Ascii, b"A\r": _Ascii, b"B\n": _Native}


@dataclass(frozen=True)
class Node:
    """An R object. Its parts are decoded on demand, so a workspace's models cost nothing."""

    raw: Any
    encoding: str

    @cached_property
    def attributes(self) -> dict[str, "Node"]:
        compact = self.raw.info.type.name == "ALTREP"
        chain = self.raw.value[2] if compact else self.raw.attributes
        found = {}
        while chain is not None and chain.info.type.name == "LIST":
            found[self._child(chain.tag).symbol] = self._child(chain.value[0])
            chain = chain.value[1]
        return found

    def get(self, attribute: str) -> Any:
        return self.attributes[attribute].values if attribute in self.attributes else None

    @property
    def classes(self) -> list[str]:
        return [] if (names := self.get("class")) is None else list(names)

    @property
    def symbol(self) -> str:
        return self._text([self.raw.value])[0]

    @cached_property
    def values(self) -> Any:
        """An array for a vector (masked where R has an integer NA), or a list of nodes."""
        kind, value = self.raw.info.type.name, self.raw.value
        if kind == "ALTREP":
            return self._expand(self._child(value[0].value[0]).symbol, self._child(value[1]))
        if kind == "STR":
            return self._text(value)
        if kind == "VEC":
            return [self._child(item) for item in value]
        return value if kind in ("LGL", "INT", "REAL", "CPLX") else None

    def _child(self, raw: Any) -> "Node":
        return Node(raw.referenced_object or raw, self.encoding)

    def _text(self, cells: list[Any]) -> Any:
        @cache
        def decode(cell: tuple[int, bytes | None] | None) -> str | None:
            if cell is None or cell[1] is None:
                return None
            if cell[0] & _LATIN1:  # R reads this mark as Windows-1252
                return cell[1].decode("cp1252")
            return cell[1].decode("utf-8" if cell[0] & _UTF8 else self.encoding)

        if cells and isinstance(cells[0], rdata.RObject):
            cells = [(cell.info.gp, cell.value) for cell in cells]
        return np.fromiter(map(decode, cells), object, len(cells))

    def _expand(self, form: str, state: "Node") -> Any:
        """The values of one of R's compact forms. rdata's own drops two from 60:1."""
        if form.startswith("compact_"):
            length, start, step = state.values
            check_shape(int(length), 1)
            sequence = start + step * np.arange(int(length))
            return sequence.astype(np.int32) if form == "compact_intseq" else sequence
        if form != "deferred_string" and not form.startswith("wrap_"):
            raise PmmError(f"it holds a vector in the form {form}. Save it again with version = 2.")
        inner = self._child(state.raw.value[0]).values
        if form == "deferred_string":
            penalty = self._child(state.raw.value[1]).values[0]
            return np.array([_as_character(x, penalty) for x in inner.tolist()], object)
        return inner


def _as_character(number: float | None, penalty: int) -> str | None:
    """R's as.character, which it puts off until the text is needed."""
    if number is None or number != number:
        return None
    if isinstance(number, int):
        return str(number)
    text = rdata._parser.format_float_with_scipen(float(f"{number:.15g}") + 0.0, penalty)
    return text.decode().replace("inf", "Inf")


def parse(data: bytes, encoding: str | None) -> dict[str | None, Node]:
    """The objects of a workspace by name, or the one object of an .rds file under None."""
    is_workspace = data[:2] == b"RD"
    start = data.index(b"\n") + 1 if is_workspace else 0
    dialect = _DIALECTS.get(data[start : start + 2])
    if dialect is None:
        raise PmmError("it is not an R data file. Save it with saveRDS, or correct its ending.")
    parser = dialect(
        memoryview(data)[data.index(b"\n", start) + 1 :],
        expand_altrep=False,
        altrep_constructor_dict={},
    )
    stated = parser.parse_extra_info(parser.parse_versions()).encoding
    encoding = encoding or (stated if stated not in (None, "ANSI_X3.4-1968") else "utf-8")
    seen: list[Any] = []

    def next_node() -> Node:
        raw = parser.parse_R_object(seen)
        return Node(raw.referenced_object or raw, encoding)

    objects: dict[str | None, Node] = {} if is_workspace else {None: next_node()}
    while is_workspace and parser.parse_int() != _END:  # rdata would recurse once for each object
        name = next_node().symbol
        objects[name] = next_node()
    parser.check_complete()
    return objects
