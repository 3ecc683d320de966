"""Delimited text."""

from io import BytesIO
from pathlib import Path

import pandas as pd

from pmmbridge.io.disk import unpack
from pmmbridge.io.table import Options


def read(path: Path, kind: str, options: Options) -> pd.DataFrame:
    return pd.read_csv(BytesIO(unpack(path)), float_precision="round_trip")
