"""The report as one HTML file, which loads nothing and runs nothing."""

import os
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pmmbridge.errors import PmmError
from pmmbridge.io.disk import atomic, check_place
from pmmbridge.parallel import progress
from pmmbridge.report import methods, numbers
from pmmbridge.report.artist import Artist, artist
from pmmbridge.report.data import FEWEST, Contents

_ENDINGS = {"report": (".html", ".htm"), "plot": (".png", ".pdf", ".svg")}


def check_path(path: str | os.PathLike, overwrite: bool = True, what: str = "report") -> None:
    """Refuse, before any work, a place where a report or a plot cannot go."""
    if not isinstance(path, str | os.PathLike):
        raise PmmError(f"Expected the path of the {what}, not {type(path).__name__}.")
    if Path(path).suffix.lower() not in _ENDINGS[what]:
        raise PmmError(
            f"Cannot write {path}: a {what}'s name ends in {' or '.join(_ENDINGS[what])}."
        )
    check_place(path, overwrite)


def write(gather: Callable[[], Contents], path: str | os.PathLike, overwrite: bool = True) -> None:
    with artist() as draw:
        text = _rendered(gather(), draw)
    with atomic(path, overwrite) as draft:
        draft.write_text(text, encoding="utf-8")


def _rendered(contents: Contents, draw: Artist) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    paragraph = methods.paragraph(contents)
    charts, images = [c for section in contents.sections.values() for c in section.charts], {}
    with progress("Drawing", len(charts)) as advance:
        for chart, image in zip(charts, draw(charts), strict=True):
            images[id(chart)] = image
            advance(1)
    templates.filters |= {
        "image": lambda chart: images[id(chart)],
        "rounded": numbers.rounded,
        "percent": numbers.percent,
        "grouped": "{:,}".format,
    }
    return templates.get_template("page.html").render(
        **vars(contents),
        paragraph=paragraph,
        references=methods.references(paragraph),
        fewest=FEWEST,
    )
