"""Write the synthetic files in this folder. No real person is in them."""

from pathlib import Path

import numpy as np
import pandas as pd

from pmmbridge.io import write
from pmmbridge.simulation.scenarios import scenario


def sample(rng: np.random.Generator) -> pd.DataFrame:
    """The 2024 paper's scenario M2, in the seven columns that f_ML takes."""
    frame = scenario("M2").draw(rng)
    return frame.assign(y=frame["y"].where(frame["r"] == 1))


def survey(rng: np.random.Generator, strata: int = 15, size: int = 20) -> pd.DataFrame:
    """A clustered health survey with gaps, a refusal code (99) and a skip pattern."""
    n = strata * 3 * size
    cluster = np.arange(n) // size
    age = rng.integers(18, 86, n)
    sex = rng.choice(["female", "male"], n)
    schooling = rng.choice(3, n, p=[0.25, 0.45, 0.3])
    bmi = rng.normal(25 + age / 25, 4.5).round(1)
    income = (
        10 + 0.35 * schooling - ((age - 52) / 45) ** 2 + rng.normal(0, 0.15, n // size)[cluster]
    )
    smoked = rng.random(n) < 0.5 - 0.12 * schooling + 0.1 * (sex == "male")

    def asked(values: np.ndarray, logit: np.ndarray | float) -> pd.Series:
        return pd.Series(values).where(rng.logistic(size=n) < logit)

    frame = pd.DataFrame(
        {
            "ID": [f"{number:05d}" for number in range(1, n + 1)],
            "Stratum": cluster // 3 + 1,
            "PSU": cluster % 3 + 1,
            "Weight": (
                rng.uniform(400, 1600, n // size)[cluster] * np.where(age > 65, 0.6, 1)
            ).round(1),
            "Age": age,
            "Sex": sex,
            "Region": rng.choice(["east", "north", "south", "west"], strata)[cluster // 3],
            "Education": np.array(["primary", "secondary", "university"])[schooling],
            "BMI": asked(bmi, 3),
            "Income": asked(np.exp(rng.normal(income, 0.4)).round(-2), 2.2 - 0.9 * schooling),
            "Cholesterol": asked(
                rng.normal(3.4 + age / 70 + bmi / 30, 0.8).round(2), 0.5 + age / 35
            ),
            "EverSmoked": asked(np.where(smoked, "yes", "no"), 3),
            "SmokesNow": asked(np.where(rng.random(n) < 0.8 - age / 130, "yes", "no"), 2),
            "Drinks": asked(rng.poisson(np.where(sex == "male", 5, 3)), 1.8).fillna(99).astype(int),
        }
    )
    return frame.assign(SmokesNow=frame["SmokesNow"].where(frame["EverSmoked"] == "yes"))


if __name__ == "__main__":
    write(sample(np.random.default_rng(1)), Path(__file__).with_name("sample.rds"))
    write(survey(np.random.default_rng(2)), Path(__file__).with_name("survey.csv"))
