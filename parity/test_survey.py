"""With nothing to impute, every design and statistic equals R's survey package."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard

import pmmbridge as pb
from pmmbridge.r.environment import rscript

STATISTICS = {
    "mean": lambda r: r.mean("y"),
    "total": lambda r: r.total("y"),
    "proportion": lambda r: r.proportion("group"),
    "count": lambda r: r.total("group"),
    "quantile": lambda r: r.quantile("y", [0.25, 0.5, 0.8]),
    "domain_mean": lambda r: r.mean("y", by="group"),
    "domain_total": lambda r: r.total("y", by="group"),
    "domain_median": lambda r: r.quantile("y", 0.5, by="group"),
    "respondents": lambda r: r.respondents.mean("gappy"),
    "regression": lambda r: r.regression("y ~ x * group"),
    "no_intercept": lambda r: r.regression("y ~ group + x - 1"),
}


def synthetic(n=720):
    rng = np.random.default_rng(11)
    stratum = np.arange(n) % 7
    count = 2 + stratum % 3
    psu = np.arange(n) // 7 % count
    cluster = np.unique(10 * stratum + psu, return_inverse=True)[1]
    x, w, group = rng.normal(size=n), rng.uniform(5, 40, n), rng.choice(list("abc"), n)
    y = (50 + 4 * x + 3 * (group == "b") + np.cos(cluster) + rng.normal(0, 5, n)).round(1)
    halves = hadamard(8)[1:][stratum] * (1 - 2 * (psu % 2))[:, None]
    dropped = cluster[:, None] == np.arange(cluster.max() + 1)
    home = stratum[dropped.argmax(axis=0)]
    factors = {
        "brr": 1 + halves,
        "fay": 1 + 0.7 * halves,
        "jk1": ~dropped / (1 - 1 / dropped.shape[1]),
        "jkn": ~dropped * np.where(stratum[:, None] == home, (count / (count - 1))[:, None], 1),
        "bootstrap": rng.poisson(1, (n, 30)),
        "sdr": 1 + rng.choice([-1, 0, 0, 1], (n, 16)) / np.sqrt(2),
    }
    return pd.DataFrame(
        {
            **{"y": y, "x": x, "w": w, "group": group, "gappy": np.where(x < 1, y, np.nan)},
            **{"stratum": stratum, "psu": psu, "lonely": np.where(cluster == 3, 9, stratum)},
            **{
                "units": 200 + 90 * stratum,
                "fraction": 0.1 + stratum / 10,
                "clusters": 4 + stratum,
            },
            "rscale": np.resize(1 - 1 / (2 + home % 3), n),
            **{
                f"{name}_{k}": w * f
                for name, table in factors.items()
                for k, f in enumerate(table.T)
            },
        }
    )


FRAME = synthetic()
DESIGNS = {
    "simple": pb.Design(),
    "weighted": pb.Design("w"),
    "stratified": pb.Design("w", "stratum", fpc="units"),
    "unweighted": pb.Design(strata="stratum", fpc="fraction"),
    "clustered": pb.Design("w", "stratum", "psu"),
    "corrected": pb.Design("w", "stratum", "psu", "clusters"),
    **{
        rule: pb.Design("w", "lonely", "psu", lonely_psu=rule)
        for rule in ("remove", "certainty", "adjust", "average")
    },
    **{
        method: pb.Design(
            "w",
            replicates=FRAME.filter(like=f"{method}_").columns,
            method=method,
            mse=method != "bootstrap",
        )
        for method in ("brr", "fay", "jk1", "jkn", "bootstrap", "sdr")
    },
}


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "sample.csv"
    FRAME.to_csv(path, index=False)
    lines = map(str.split, rscript(Path(__file__).with_name("survey.R"), path).splitlines())
    return {(design, name): np.array(figures, float) for design, name, *figures in lines}


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("design", DESIGNS)
def test_equals_survey(from_r, design, statistic):
    result = pb.impute(FRAME, "y", predictors=[], design=DESIGNS[design])
    table, expected = STATISTICS[statistic](result), from_r[design, statistic]
    np.testing.assert_allclose([*table["estimate"], *table["se"]], expected[1:], rtol=1e-9)
    assert result.mean("y")["df"].item() == expected[0]


def test_mice_loads_several_files_and_pools_them_alike(tmp_path):
    frame = FRAME[["gappy", "x", "group"]].astype({"group": "category"})
    result = pb.impute(frame, "gappy", m=4, learner="linear")
    result.write(tmp_path / "long.rds")
    (tmp_path / "pool.R").write_text(
        "files <- mice::as.mids(readRDS(commandArgs(TRUE)[1]))\n"
        "pooled <- summary(mice::pool(with(files, lm(gappy ~ 1))))\n"
        "write.csv(pooled, row.names = FALSE)\n"
    )
    pooled = pd.read_csv(io.StringIO(rscript(tmp_path / "pool.R", tmp_path / "long.rds")))
    ours = result.mean("gappy")[["estimate", "se", "df"]]
    np.testing.assert_allclose(ours, pooled[["estimate", "std.error", "df"]], rtol=1e-9)
