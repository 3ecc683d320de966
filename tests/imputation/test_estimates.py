"""Estimates and standard errors under nonresponse. Coverage is measured in benchmarks/."""

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb
from tests.imputation.tables import survey

DESIGN = pb.Design("w", "stratum", "psu")
FIGURES = ["estimate", "se", "lower", "upper", "df", "n", "imputed"]


@pytest.fixture(scope="module")
def result():
    return pb.impute(survey(1000), "y", design=DESIGN)


def test_tables_have_the_documented_columns(result):
    assert list(result.mean("y")) == ["variable", *FIGURES, "deff", "files"]
    assert list(result.total("y", by="group"))[:9] == ["variable", "group", *FIGURES]
    assert list(result.proportion("group")) == ["variable", "level", *FIGURES, "deff"]
    assert result.quantile("y", [0.25, 0.75])["level"].tolist() == [0.25, 0.75]
    assert result.regression("y ~ x * group")["term"].tolist() == [
        "(Intercept)", "x", "groupb", "groupc", "x:groupb", "x:groupc",
    ]  # fmt: skip
    assert result.mean("x")["df"].item() == 20 - 5
    assert 5 < result.mean("y")["df"].item() < 15


def test_imputation_removes_the_respondents_bias(result):
    whole = survey(1000, missing=0)
    truth = np.average(whole["y"], weights=whole["w"])
    assert abs(result.mean("y")["estimate"].item() - truth) < 0.08
    assert result.respondents.mean("y")["estimate"].item() < truth - 0.4


def test_domain_totals_add_up(result):
    by_group = result.total("y", by="group")["estimate"].sum()
    assert by_group == pytest.approx(result.total("y")["estimate"].item())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["y", "group"])
def test_a_lone_targets_file_lands_within_a_tenth_of_a_standard_error(name, seed):
    frame = survey(400, seed, 0.45 if name == "y" else 0)
    frame["group"] = frame["group"].mask((frame.index % 3 == 0) & (name == "group"))
    result = pb.impute(frame, name, design=DESIGN, learner="linear")
    file = pb.impute(result.data, [], design=DESIGN)
    ours, theirs = ((r.mean if name == "y" else r.proportion)(name) for r in (result, file))
    grain = (name == "group") / 400 / 2  # a share moves by whole rows
    assert ((ours["estimate"] - theirs["estimate"]).abs() < 0.1 * ours["se"] + grain).all()


def typical_se(statistic, frame, seeds=12, **options):
    """Averaged over seeds: one set of 20 files knows its own spread only to about a sixth."""
    results = (pb.impute(frame, "y", seed=seed, **options) for seed in range(seeds))
    return np.sqrt(np.mean([statistic(result)["se"] ** 2 for result in results], axis=0))


def test_with_no_predictor_the_error_is_that_of_the_respondents():
    frame = survey(2000, missing=0.5)[["y"]]
    estimate, se = pb.impute(frame, "y").mean()["estimate"].item(), frame["y"].sem()
    assert estimate == pytest.approx(frame["y"].mean(), abs=0.15 * se)
    assert typical_se(lambda r: r.mean(), frame) == pytest.approx(se, rel=0.08)


def test_a_census_keeps_the_error_of_its_nonresponse():
    frame = survey(2000, missing=0.5)[["y"]].assign(size=2000)
    expected = frame["y"].sem() * frame["y"].isna().mean() ** 0.5
    found = typical_se(lambda r: r.mean(), frame, 30, design=pb.Design(fpc="size"))
    assert found == pytest.approx(expected, rel=0.12)


def test_a_slope_is_no_surer_than_its_respondents_make_it():
    frame = survey(4000, missing=0)
    frame["y"] = frame["y"].mask(frame.index % 2 == 0)
    options = {"predictors": ["x", "group"], "learner": "linear"}
    ours = typical_se(lambda r: r.regression("y ~ x + group"), frame, **options)
    plain = pb.impute(frame.dropna(), []).regression("y ~ x + group")
    assert ours.tolist() == pytest.approx(plain["se"].tolist(), rel=0.08)


@pytest.mark.parametrize("method", ["pmm", "regression", "residual"])
def test_an_interaction_that_the_learner_lacks_is_not_flattened(method):
    frame = survey(4000, missing=0)
    frame["y"] = (frame["y"] + frame["x"] * (frame["group"] == "c")).mask(frame.index % 2 == 0)
    result = pb.impute(frame, "y", predictors=["x", "group"], learner="linear", method=method)
    ours, plain = (r.regression("y ~ x * group").iloc[-1] for r in (result, result.respondents))
    assert ours["estimate"] == pytest.approx(1, abs=0.15)
    assert 0.9 < ours["se"] / plain["se"] < 1.4


def test_a_domain_that_a_learner_shrinks_away_is_matched_again():
    from sklearn.tree import DecisionTreeRegressor

    stump = DecisionTreeRegressor(max_depth=1)
    whole = survey(3000, missing=0)
    result = pb.impute(whole.assign(y=whole["y"].mask(whole.index % 2 == 0)), "y", learner=stump)
    truth = whole.groupby("group")["y"].mean().tolist()
    assert result.mean("y", by="group")["estimate"].tolist() == pytest.approx(truth, abs=0.2)


def test_a_domain_that_was_no_predictor_is_matched_again():
    result = pb.impute(survey(3000, missing=0.5), "y", predictors=["x"], learner="linear")
    truth = survey(3000, missing=0).groupby("group")["y"].mean()
    assert result.mean("y", by="group")["estimate"].tolist() == pytest.approx(
        truth.tolist(), abs=0.2
    )
    assert abs(result.data.groupby("group")["y"].mean() - truth)["b"] > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_a_predictor_that_changes_only_the_spread_keeps_the_quantiles(seed):
    rng = np.random.default_rng(seed)
    x, varied = rng.normal(size=12_000), rng.random(12_000) < 0.3
    y = pd.Series(x + np.where(varied, 3, 0.5) * rng.normal(size=12_000))
    answered = rng.random(12_000) < np.where(varied, 0.4, 0.9)
    frame = pd.DataFrame({"y": y.where(answered), "x": x, "varied": varied})
    result = pb.impute(frame, "y", learner="linear")
    assert result.respondents.quantile("y", 0.9)["estimate"].item() < y.quantile(0.9) - 0.25
    assert result.quantile("y", 0.9)["estimate"].item() == pytest.approx(y.quantile(0.9), abs=0.1)
    assert result.data["y"].std() == pytest.approx(y.std(), rel=0.04)


@pytest.mark.parametrize("levels", [50, 400])
def test_a_predictor_with_many_small_levels_removes_their_bias(levels):
    rng, errors = np.random.default_rng(0), []
    for _ in range(8):
        level = rng.integers(levels, size=8 * levels)
        effect = rng.normal(size=levels)[level]
        y = pd.Series(effect + 0.7 * rng.normal(size=len(level)))
        answered = rng.logistic(size=len(level)) < 0.5 - effect
        frame = pd.DataFrame({"y": y.where(answered), "level": level.astype(str)})
        frame["x"] = rng.normal(size=len(level))
        errors.append(pb.impute(frame, "y", learner="linear").mean()["estimate"].item() - y.mean())
    assert abs(np.mean(errors)) < 0.04


def test_a_poor_learner_spoils_the_file_but_not_the_interval():
    from sklearn.dummy import DummyRegressor

    truth = survey(4000, missing=0)["y"].mean()
    result = pb.impute(survey(4000), "y", ["x", "group"], learner=DummyRegressor())
    assert truth - result.data["y"].mean() > 0.4
    assert result.mean()["lower"].item() < truth < result.mean()["upper"].item()


@pytest.mark.parametrize("method", ["pmm", "residual"])
@pytest.mark.parametrize("m", [1, 4])
def test_a_regressor_that_was_no_predictor_is_not_flattened(method, m):
    result = pb.impute(survey(3000, missing=0.5), "y", ["x"], method=method, m=m)
    slopes = result.regression("y ~ x + group")["estimate"]
    assert slopes.tolist() == pytest.approx([10, 2, 3, 0], abs=0.25)


def test_an_imputed_regressor_is_drawn_again_from_the_outcome():
    frame = survey(3000, missing=0).assign(x=lambda f: f["x"].mask(f.index % 2 == 0))
    slopes = pb.impute(frame, "x", ["group"]).regression("y ~ x + group")["estimate"]
    assert slopes.tolist() == pytest.approx([10, 2, 3, 0], abs=0.15)


def test_only_the_chain_relates_two_variables_with_gaps():
    frame = survey().assign(psu=lambda f: f["psu"].mask(f.index % 7 == 0))
    with pytest.raises(pb.PmmError, match="has gaps too"):
        pb.reweight(frame, ["y", "psu"]).total("y", by="psu")


@pytest.mark.parametrize("m", [1, 5])
def test_pooled_files_are_matched_again_inside_domains(m):
    rng = np.random.default_rng(0)
    code, x = rng.integers(3, size=4500), rng.normal(size=4500)
    y = pd.Series(x + 2 * (code == 1) + np.where(code == 0, 4, 1) * rng.normal(size=4500))
    frame = pd.DataFrame(
        {"y": y.mask(y.index % 2 == 0), "x": x, "code": pd.Series(code).mask(y.index < 90)}
    )
    result = pb.impute(frame, ["y", "code"], learner="linear", m=m)
    for ours, truth in [
        (result.mean("y", by="code"), y.groupby(code).mean()),
        (result.quantile("y", 0.9, by="code"), y.groupby(code).quantile(0.9)),
    ]:
        assert ((ours["estimate"] - truth).abs() < 2.5 * ours["se"]).all()


def test_several_files_keep_slopes_on_a_predictor_with_gaps():
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, 3000))
    frame = pd.DataFrame({"y": 2 * x + noise, "x": x, "z": 0.8 * x + 0.6 * other})
    frame = frame.mask(rng.random((3000, 3)) < [0.5, 0.3, 0])
    slopes = pb.impute(frame, "y", learner="linear", m=5).regression("y ~ x + z")["estimate"]
    assert slopes.tolist() == pytest.approx([0, 2, 0], abs=0.13)


@pytest.mark.parametrize("call", [pb.impute, pb.reweight])
@pytest.mark.filterwarnings("ignore:.*almost no chance")
def test_a_domain_with_no_respondent_has_no_estimate(call):
    result = call(survey().assign(y=lambda f: f["y"].mask(f["group"] == "b")), "y", ["x"])
    with pytest.warns(pb.PmmWarning, match="Nobody answered 'y' in the domains b"):
        assert result.mean("y", by="group")["estimate"].isna().tolist() == [False, True, False]
    with pytest.raises(pb.PmmError, match="groupb are empty"):
        result.regression("y ~ group")


def test_terms_with_like_names_stay_apart():
    frame = survey(missing=0).rename(columns={"x": "psu1"})
    assert len(pb.impute(frame, "y").regression("y ~ C(psu) + psu1")) == 5


def test_several_files_are_pooled_by_rubins_rules():
    result = pb.impute(survey(), "y", design=DESIGN, m=4, learner="linear")
    each = pd.concat(pb.impute(data, [], design=DESIGN).mean("y") for data in result.datasets)
    pooled = result.mean("y").iloc[0]
    assert pooled["estimate"] == pytest.approx(each["estimate"].mean())
    assert pooled["se"] ** 2 == pytest.approx(
        (each["se"] ** 2).mean() + 1.25 * each["estimate"].var()
    )
    assert 1 <= pooled["df"] < 15


def test_a_statistic_of_two_imputed_variables_includes_both():
    frame = survey(1500).assign(x=lambda f: f["x"].mask(f.index % 3 == 0))
    result = pb.impute(frame, ["y", "x"], learner="linear")
    slope = result.regression("y ~ x + group").iloc[1]
    as_observed = pb.impute(result.data, []).regression("y ~ x + group").iloc[1]
    assert slope["estimate"] == pytest.approx(2, abs=0.12)
    assert slope["se"] > 1.1 * as_observed["se"]


@pytest.mark.parametrize("formula", ["y ~ print(x)", "y x", "y ~ x + y", "y ~ x +", "group ~ x"])
def test_bad_formulas_are_refused(result, formula):
    with pytest.raises(pb.PmmError):
        result.regression(formula)
