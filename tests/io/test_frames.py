import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadr
import pytest

from pmmbridge import PmmError
from pmmbridge.io import as_frame, like

FOLDER = Path(__file__).parents[1] / "data" / "rds-files"


def test_every_kind_of_table():
    frame = as_frame(FOLDER / "df.rds")
    assert as_frame(frame) is frame
    assert like(frame, frame.to_numpy()) is frame
    for table in (
        str(FOLDER / "df.rds"),
        pl.from_pandas(frame),
        frame.to_records(index=False),
        frame.to_dict("list"),
        pyreadr.read_r(FOLDER / "df.rds"),
    ):
        pd.testing.assert_frame_equal(as_frame(table), frame)
    pd.testing.assert_frame_equal(as_frame(frame.to_numpy()), as_frame(FOLDER / "matrix_plain.rds"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (None, "not NoneType"),
        (pd.Series([1]), "not Series"),
        (np.zeros((2, 2, 2)), "shape"),
        ({"a": [1], "b": [1, 2]}, "equal length"),
        (pyreadr.read_r(FOLDER / "several.RData"), "several tables here: D, M"),
        (FOLDER / "sim_list.rds", "simulation"),
    ],
)
def test_what_is_no_table_is_refused(table, cause):
    with pytest.raises(PmmError, match=cause):
        as_frame(table)


def test_polars_comes_back_with_its_types():
    original = pl.DataFrame(
        {
            "id": [2**60 + 1, None],
            "n": pl.Series([1, None], dtype=pl.Int16),
            "day": [datetime.date(2024, 1, 1), None],
            "flag": [True, None],
            "level": pl.Series(["b", None], dtype=pl.Enum(["b", "a"])),
            "kind": pl.Series(["b", None], dtype=pl.Categorical),
        }
    )
    frame = as_frame(original)
    assert like(frame, original).schema == original.schema
    assert like(frame, original).equals(original)
    assert like(frame.assign(n=[1, 2.5]), original)["n"].to_list() == [1, 2.5]
