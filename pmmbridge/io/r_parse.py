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

MAX_DEPTH = 5_000
MAX_OBJECTS = 2_000_000  # a vector is one object, however long

# R's codes for types, and its flags.
_CHAR, _WEAK, _RAW, _PACKAGE, _BASE, _UNBOUND, _END = 9, 23, 24, 248, 250, 252, 254
_BYTECODE, _SHARED, _NEW_SHARED, _PAIRS, _PAIRS_WITH_ATTRIBUTES = 21, 243, 244, (2, 6), (239, 240)
_HAS_ATTRIBUTES = 1 << 9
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


class _Parser(rdata._parser.Parser):
    """rdata's parser with limits, able to pass over the parts of saved models that it lacks."""

    depth = count = 0
    peeked: int | None = None

    def parse_int(self) -> int:
        number, self.peeked = self.peeked, None
        return super().parse_int() if number is None else number

    def parse_R_object(self, seen: list[Any], code: Any = None, info_int: int | None = None) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH or self.count > MAX_OBJECTS:
            raise PmmError(
                f"it is past the limit of {MAX_OBJECTS:,} R objects, nested {MAX_DEPTH:,} deep. "
                "Save the table alone, with saveRDS."
            )
        flags = self.parse_int()
        self.count += flags & 0xFF != _CHAR
        if flags & 0xFF in (_BYTECODE, _WEAK, _RAW, _PACKAGE, _BASE, _UNBOUND):
            parsed = self._pass_over(flags, seen)
        else:
            self.peeked = flags
            parsed = super().parse_R_object(seen)
        self.depth -= 1
        return parsed

    def _pass_over(self, flags: int, seen: list[Any]) -> Any:
        kind = flags & 0xFF
        nothing = rdata.RObject(rdata._parser.parse_r_object_info(_END), None, None)
        if kind == _BYTECODE:
            self._pass_bytecode(seen)
        if kind == _RAW:
            self._pass_bytes(self.parse_int())
        if kind == _PACKAGE:
            self.parse_int()
            self._parse_vector_value(seen)
        if kind in (_WEAK, _PACKAGE):
            seen.append(nothing)
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(seen)
        return nothing

    def _pass_bytecode(self, seen: list[Any]) -> None:
        """A compiled function, in which rdata loses its place if a call has attributes."""
        self.parse_int()
        self.parse_R_object(seen)
        pending = self.parse_int()
        while pending > 0:
            pending -= 1
            kind = self.parse_int()
            if kind in (_NEW_SHARED, _SHARED):
                self.parse_int()
                if kind == _SHARED:
                    continue
                kind = self.parse_int()
            if kind in _PAIRS_WITH_ATTRIBUTES:
                self.parse_R_object(seen)
            self.parse_R_object(seen)
            if kind == _BYTECODE:
                pending += self.parse_int()
            elif kind in _PAIRS + _PAIRS_WITH_ATTRIBUTES:
                pending += 2

    def _pass_bytes(self, count: int) -> None:
        self.parse_string(count)

    def _parse_array(self, dtype: Any) -> Any:
        length = self.parse_int()
        values = self._parse_array_values(dtype, length)
        if len(values) != length:
            raise EOFError("a vector ends early")
        return values


class _Ascii(_Parser, rdata._ascii.ParserASCII):
    def _readline(self) -> str:
        line = self.file.readline()
        if not line.endswith("\n"):
            raise EOFError("a line ends early")
        return line[:-1]

    def _pass_bytes(self, count: int) -> None:
        for _ in range(count):
            self._readline()


class _Native(_Parser, rdata._binary.ParserBinary):
    pass


class _Xdr(_Parser, rdata._xdr.ParserXDR):
    """The usual dialect, with a short cut for text, where rdata builds objects cell by cell."""

    def _parse_vector_value(self, seen: list[Any], code: Any = None) -> list[Any]:
        start = self.file.tell()
        is_text = self.file.read(8)[7:] == bytes([_CHAR])
        self.file.seek(start)
        if not is_text:
            return super()._parse_vector_value(seen, code)
        take, head = self.file.read, Struct(">ii").unpack
        cells: list[Any] = []
        known: dict[Any, Any] = {}  # equal cells share memory
        for _ in range(self.parse_int()):
            flags, size = head(take(8))
            if flags & 0xFF != _CHAR or size < -1:
                raise ValueError("a text vector holds something else")
            cell = (flags >> 12, None if size < 0 else take(size))
            cells.append(known.setdefault(cell, cell))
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
        def decode(cell: tuple[int, bytes | None]) -> str | None:
            if cell[1] is None:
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

    usual_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(usual_limit + 6 * MAX_DEPTH)  # a long formula is deeply nested
    try:
        objects: dict[str | None, Node] = {} if is_workspace else {None: next_node()}
        while is_workspace and parser.parse_int() != _END:
            name = next_node().symbol
            objects[name] = next_node()
    finally:
        sys.setrecursionlimit(usual_limit)
    parser.check_complete()
    return objects
