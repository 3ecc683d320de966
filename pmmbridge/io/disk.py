"""Bytes on disk: the limits on what is read, and writes that happen whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BytesIO
from pathlib import Path

from pmmbridge.errors import PmmError

PathLike = str | os.PathLike[str]

MAX_BYTES = 2 * 2**30  # of a file, packed or unpacked
MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 250_000_000

_PACKERS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\x00": "lzma"} | {
    b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)
}
_CHUNK = 2**20
_KEPT_ON_TRUST = 2**27


def _past_limit(amount: str) -> PmmError:
    return PmmError(f"it is past the limit of {amount}. Save only the rows and columns you need.")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise _past_limit(f"{MAX_BYTES / 2**30:g} GiB, packed or unpacked")


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise _past_limit(f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")


def _packer(start: bytes) -> str | None:
    return next((name for magic, name in _PACKERS.items() if start.startswith(magic)), None)


def source(path: Path) -> str | BytesIO:
    """What to hand to a library: the path itself, unless the file is compressed."""
    with path.open("rb") as file:
        return BytesIO(unpack(path)) if _packer(file.read(10)) else str(path)


def unpack(path: Path) -> bytes:
    """A file's content, without the gzip, bzip2 or xz around it."""
    return _unpack(_unpack(path.read_bytes()))  # an .rds.gz is packed twice


def _unpack(data: bytes) -> bytes:
    packer = _packer(data)
    if packer is None:
        return data
    with import_module(packer).open(BytesIO(data)) as stream:
        chunks, size = [], 0
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            check_size(size)
            # A large file is measured before it is kept, so that refusing it takes no memory.
            if size <= _KEPT_ON_TRUST:
                chunks.append(chunk)
        if size <= _KEPT_ON_TRUST:
            return b"".join(chunks)
        chunks.clear()
        stream.seek(0)
        return stream.read(size)


def same_file(*paths: PathLike) -> bool:
    """Whether two paths name one file, through a link or not. It need not exist yet."""
    one, other = (os.path.realpath(os.path.expanduser(path)) for path in paths)
    both_exist = os.path.exists(one) and os.path.exists(other)
    return os.path.samefile(one, other) if both_exist else one == other


def check_place(path: PathLike, overwrite: bool) -> None:
    """Refuse a path where no file may be written."""
    file = Path(os.path.expanduser(path))
    if not os.path.isdir(file.parent):
        problem = f"the folder {file.parent} does not exist. Create it first"
    elif os.path.isdir(file):
        problem = "it is a folder. Name a file"
    elif os.path.exists(file) and not overwrite:
        problem = "it exists already. Choose another name, or ask to overwrite it"
    elif not all(os.access(p, os.W_OK) for p in (file.parent, file) if os.path.exists(p)):
        problem = "permission is denied. Choose another place"
    else:
        return
    raise PmmError(f"Cannot write {path}: {problem}.")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A temporary path, which takes the place of `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()  # a link keeps pointing at the new content
    draft = target.with_name(f".{os.urandom(6).hex()}{''.join(target.suffixes[-2:])}")
    try:
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            yield draft
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PmmError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
