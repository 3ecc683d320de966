"""A study's table as text."""

import numpy as np
import pandas as pd

from pmmbridge.simulation.measures import RELATIVE


def as_text(table: pd.DataFrame) -> str:
    """The main columns of one study's table."""
    first = table.iloc[0]
    relative = first["true_mean"] != 0
    shown = table[["method", "replicates", "failed"]].copy()
    for ratio, plain in RELATIVE.items():
        if not relative:
            shown[plain] = with_errors(table, plain, 1, ".3g")
            continue
        shown[f"{ratio} %"] = with_errors(table, ratio)
        if table[f"paper_{ratio}"].notna().any():
            shown[f"paper {ratio}"] = [number(100 * value) for value in table[f"paper_{ratio}"]]
    shown["coverage %"] = with_errors(table, "coverage")
    shown["seconds"] = with_errors(table, "seconds", 1, ".3f")
    lines = [
        f"{first['scenario']}: true mean {first['true_mean']:.6g}. "
        "Monte Carlo errors are in brackets.",
        shown.to_string(index=False),
    ]
    for note, rows in table[table["paper_note"] != ""].groupby("paper_note"):
        lines.append(f"The paper's figures are no target for {', '.join(rows['method'])}: {note}.")
    return "\n".join(lines)


def number(value: float, style: str = ".1f") -> str:
    return "-" if np.isnan(value) else format(value, style)


def with_errors(
    table: pd.DataFrame, measure: str, scale: float = 100, style: str = ".1f"
) -> list[str]:
    """A column as "value (Monte Carlo error)"."""
    return [
        "-" if np.isnan(value) else f"{value:{style}} ({number(error, style)})"
        for value, error in scale * table[[measure, f"{measure}_mcse"]].to_numpy(float)
    ]
