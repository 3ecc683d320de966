"""The library's messages, worded for someone who has options and no Python."""

import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pmmbridge.errors import PmmError, PmmWarning, Wording

AS_OPTION = {
    "targets": "target",
    "predictors": "predictor",
    "data": "file",
    "n_jobs": "jobs",
    "q": "quantile",
    "release.m": "release_m",
    "design.method": "replicate_method",
}
"""The arguments whose option has another name."""


@dataclass(frozen=True)
class OptionWording(Wording):
    joined: bool = False
    """Whether the message is about a joined file, which has reading options of its own."""
    counted: bool = False
    """Whether rows are labelled by position, which pandas counts from 0 and a reader from 1."""

    def argument(self, name: str, *value: object) -> str:
        if self.joined and name in ("name", "header"):
            name = f"join_{name}"
        flag = "--" + AS_OPTION.get(name, name).replace("_", "-")
        if not value or value[0] is True:
            return flag
        if value[0] is False:
            return f"{flag} none" if name.endswith("header") else f"--no-{flag[2:]}"
        return " ".join(
            f"{flag}{'=' if text.startswith('-') else ' '}{_quoted(text)}"
            for text in _texts(value[0])
        )

    def row(self, label: object) -> object:
        return label + 1 if self.counted and isinstance(label, int) else label


@contextmanager
def in_options(joined: bool = False, counted: bool = False) -> Iterator[None]:
    """Word the refusals and warnings of this block, and print the warnings."""
    wording = OptionWording(joined, counted)

    def show(message: Warning | str, *_: object, **__: object) -> None:
        text = wording.word(message.template) if isinstance(message, PmmWarning) else message
        print(f"pmmbridge: warning: {text}", file=sys.stderr)

    with warnings.catch_warnings(), wording.in_use():
        warnings.showwarning = show
        try:
            yield
        except PmmError as error:
            raise PmmError(wording.word(error.template)) from error


def _texts(value: object, sign: str = "=") -> list[str]:
    """A text for each time that the option is given."""
    if isinstance(value, dict):
        return [f"{name}{sign}{','.join(_texts(part, ':'))}" for name, part in value.items()]
    texts = [str(item) for item in value] if isinstance(value, list) else [str(value)]
    return texts if any("," in text for text in texts) else [",".join(texts)]


def _quoted(text: str) -> str:
    """As a shell needs it. A condition reads better with its own quotes left whole."""
    return (
        f'"{text}"' if "'" in text and not re.search(r'["$`\\]|![^=]', text) else shlex.quote(text)
    )
