"""Small synthetic tables for the tests."""

import numpy as np
import pandas as pd


def survey(n=300, seed=0, missing=0.3):
    """y follows x and group; it is missing more often where x is large."""
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    y = 10 + 2 * x + 3 * (group == "b") + rng.normal(size=n)
    gaps = rng.random(n) < 2 * missing / (1 + np.exp(-2 * x))
    return pd.DataFrame(
        {
            "y": np.where(gaps, np.nan, y),
            "x": x,
            "group": group,
            "w": rng.uniform(1, 4, n),
            "stratum": np.arange(n) % 5,
            "psu": np.arange(n) // 5 % 4,
        }
    )


def assert_donated(result, original, name):
    """Every gap holds its recorded donor's observed value, and nothing else changed."""
    flags, before, after = result.flags[name].to_numpy(), original[name], result.data[name]
    assert flags.tolist() == before.isna().tolist()
    assert after.dtype == before.dtype
    assert after.index.equals(before.index)
    assert after[~flags].tolist() == before[~flags].tolist()
    donors = result.donors[result.donors["variable"] == name]["donor"]
    given = before.loc[donors] if before.index.is_unique else before.iloc[donors]
    assert given.notna().all()
    assert after[flags].tolist() == given.tolist()
