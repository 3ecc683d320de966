"""A study's saved work, as JSON Lines: a header with the settings, then one attempt a line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from pmmbridge.errors import PmmError
from pmmbridge.io import atomic
from pmmbridge.simulation.replicates import Attempt
from pmmbridge.versions import __version__

FORMAT = "pmmbridge study"
VERSION = 1
START_AFRESH = "To start afresh, name another checkpoint or delete this one."

_OPENING = json.dumps({"format": FORMAT})[:-1].encode()


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    def resume(self, settings: dict[str, Any]) -> tuple[str, list[Attempt]]:
        """The release that started the file, and the attempts so far.

        A new file is started; another study's is refused, untouched.
        """
        with self._file_errors():
            if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
                header = {
                    "format": FORMAT,
                    "version": VERSION,
                    "settings": {"pmmbridge": __version__, **settings},
                }
                with atomic(self.path) as draft:
                    draft.write_text(json.dumps(header) + "\n", newline="\n")
        saved, attempts, intact = self._parse()
        release = saved.pop("pmmbridge", None)
        differences = [
            f"{name} was {saved[name]!r} and is now {settings.get(name)!r}"
            for name in saved
            if saved[name] != settings.get(name)
        ]
        if differences:
            raise PmmError(
                f"{self.path} was saved under other settings: {'; '.join(differences)}. "
                f"{START_AFRESH}"
            )
        with self._file_errors():
            if intact < self.path.stat().st_size:
                with self.path.open("r+b") as file:
                    file.truncate(intact)
        return str(release), attempts

    def read(self) -> tuple[dict[str, Any], list[Attempt]]:
        """The settings and attempts, even of a study that is still running."""
        return self._parse()[:2]

    def add(self, attempts: Iterable[Attempt]) -> None:
        lines = "".join(json.dumps(asdict(attempt)) + "\n" for attempt in attempts)
        with self._file_errors(), self.path.open("ab") as file:
            file.write(lines.encode())

    def _parse(self) -> tuple[dict[str, Any], list[Attempt], int]:
        """The settings, the latest attempt of each call, and the length of the whole lines."""
        with self._file_errors(), self.path.open("rb") as file:
            if file.read(len(_OPENING)) != _OPENING:
                raise PmmError(f"{self.path} is not a study's checkpoint. Name another file.")
            content = _OPENING + file.read()
        first, *lines = content.split(b"\n")
        with self._damage(1):
            header = json.loads(first)
            if header["version"] != VERSION:
                raise PmmError(
                    f"{self.path} has format version {header['version']!r}, and this release "
                    f"reads version {VERSION}. Use the release that wrote it. {START_AFRESH}"
                )
            settings = header["settings"]
            numbers, names = range(settings["replicates"]), settings["methods"]
            torn = lines.pop()  # a kill can cut the last line short
        latest = {}
        for place, line in enumerate(lines, 2):
            with self._damage(place):
                attempt = Attempt(**json.loads(line))
                if not (attempt.replicate in numbers and attempt.method in names):
                    raise ValueError
                if attempt.error is None and not isfinite(attempt.estimate):  # type: ignore[arg-type]
                    raise ValueError
                latest[attempt.replicate, attempt.method] = attempt
        return settings, list(latest.values()), len(content) - len(torn)

    @contextmanager
    def _damage(self, line: int) -> Iterator[None]:
        try:
            yield
        except PmmError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            remedy = "Delete that line to recompute it. " if line > 1 else ""
            raise PmmError(
                f"Line {line} of {self.path} is damaged. {remedy}{START_AFRESH}"
            ) from error

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PmmError(
                f"Cannot use {self.path} as a checkpoint: {error.strerror}. Choose another place."
            ) from error
