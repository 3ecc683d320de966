"""A column as a CSV file or a sheet holds it: cell by cell, each with a spelling of its own."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.io.cells import blank
from pmmbridge.io.numbers import same_number
from pmmbridge.io.origin import Stored
from pmmbridge.io.table import Column, filled


class Spelled(Stored):
    is_marked: bool
    """Whether its cells are quoted, or typed as text."""

    def text(self) -> pa.Array:
        """Each cell's text. Null where a sheet has a cell of another type."""
        raise NotImplementedError

    def extras(self, values: Any) -> list[str]:
        cells, gaps = self.text(), pd.isna(values)
        text = blank(cells, [""])
        # Beside empty cells, an NA among words may be a code, as Namibia's is.
        kinds = (cells if values.dtype.kind == "O" else text).filter(gaps)
        lost = ["missing codes"] * (len(kinds.drop_null().unique()) > 1)
        if values.dtype.kind not in "iuf":
            return lost
        answers = pc.if_else(pa.array(gaps), None, pc.utf8_trim_whitespace(text))
        if self.is_marked:
            plain = pa.array(pd.Series(values), from_pandas=True).cast(answers.type)
            has_codes = bool(pc.not_equal(answers, plain).true_count)
        else:
            numbers = filled(pd.Series(values), float, np.nan)
            has_codes = values.dtype.kind == "f" and bool(same_number(answers, numbers))
        return ["text"] * has_codes + lost


def codes_of(column: Column) -> pa.Array | None:
    """The text of numbers that it alone tells apart, as it would be lost in a number's cell."""
    stored = column.stored
    if not isinstance(stored, Spelled) or "text" not in stored.extras(column.as_read):
        return None
    unknown = (column.places < 0) | column.values.isna().to_numpy()
    return stored.text().take(pa.array(column.places, mask=unknown))
