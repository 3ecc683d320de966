import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmmbridge import PmmError
from pmmbridge.simulation.sampling import proportional_to_size
from pmmbridge.simulation.scenarios import scenario

ROWS = 60_000


def large_sample(name, **options):
    if name.startswith("M"):
        options["N"] = 2 * ROWS
    chosen = scenario(name, n=ROWS, **options)
    return chosen, chosen.draw(np.random.default_rng(5))


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {"rou": rou}) for name in ("M1", "M2", "M3") for rou in (0, 0.4)]
    + [(name, {"correlated": flag}) for name in ("S1", "S2", "S3") for flag in (False, True)],
)
def test_the_true_mean_is_the_mean_of_the_draws(name, options):
    chosen, sample = large_sample(name, **options)
    assert sample.notna().all().all()
    assert abs(sample.y.mean() - chosen.true_mean) < 4 * sample.y.sem()


@pytest.mark.parametrize(
    ("name", "options", "rate"),
    [
        ("M1", {}, 0.5),
        ("M2", {"id_resp": 2}, 0.73),
        ("S1", {}, 0.6),
        ("S2", {}, 0.6),
        ("S3", {}, 0.6),
    ],
)
def test_response_rates(name, options, rate):
    assert large_sample(name, **options)[1].r.mean() == pytest.approx(rate, abs=0.01)


@pytest.mark.parametrize(
    ("name", "signal"),
    [("M1", "1 + x1 + x2 + x3 + x4"), ("M2", "1 + x1**2 + x3*x4 + x1*x2 + x3**3 + x4**4")],
)
def test_the_outcome_is_the_papers_equation_plus_unit_noise(name, signal):
    sample = large_sample(name)[1]
    noise = sample.y - sample.eval(signal)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize("rou", [-0.3, 0.6])
def test_every_pair_of_predictors_has_correlation_rou(rou):
    x = large_sample("M1", rou=rou)[1][["x1", "x2", "x3", "x4"]]
    np.testing.assert_allclose(x.cov(), rou + (1 - rou) * np.eye(4), atol=0.02)


def test_a_stand_in_takes_any_number_of_predictors():
    sample = scenario("s3", p=1000).draw(np.random.default_rng(0))
    assert list(sample) == ["y", "r", *(f"x{j}" for j in range(1, 1001)), "w"]
    assert len(sample) == 600


def test_sampling_by_size_favours_large_outcomes_and_the_weights_undo_it():
    chosen = scenario("M2", N=2000, n=200, id_design=2)
    rng = np.random.default_rng(1)
    draws = [chosen.draw_with_mean(rng) for _ in range(300)]
    errors = np.array([[s.y.mean() - mean, s.y @ s.w / 2000 - mean] for s, mean in draws])
    plain, weighted = errors.mean(axis=0) / errors.std(axis=0) * np.sqrt(300)
    assert plain > 10
    assert abs(weighted) < 3


def test_inclusion_frequencies_are_the_inverse_weights():
    size, rng = np.arange(1.0, 9), np.random.default_rng(2)
    drawn = np.concatenate([proportional_to_size(size, 3, rng)[0] for _ in range(4000)])
    np.testing.assert_allclose(np.bincount(drawn) / 4000, 3 * size / size.sum(), atol=0.03)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(1, 50), st.integers(0, 2**32))
def test_systematic_sampling_draws_n_distinct_units(n, seed):
    rng = np.random.default_rng(seed)
    size = rng.uniform(1, 2, 100)
    rows, w = proportional_to_size(size, n, rng)
    assert len(set(rows)) == n
    assert w @ size[rows] == pytest.approx(size.sum())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("M4", {}, "Unknown scenario"),
        ("M1", {"p": 20}, "no setting 'p'"),
        ("M1", {"rho": 0.2}, "Did you mean 'rou'"),
        ("M1", {"N": 100}, "N must be .* at least 500"),
        ("M1", {"N": 10**10}, "smaller N"),
        ("M1", {"rou": 1}, "between -1/3 and 1"),
        ("M1", {"id_design": 3}, "id_design must be one of"),
        ("M2", {"N": 500, "id_design": 2}, "probability above 1"),
        ("S1", {"p": 3}, "at least 5"),
        ("S1", {"correlated": 0.3}, "True or False"),
    ],
)
def test_bad_settings_are_refused(name, options, message):
    with pytest.raises(PmmError, match=message):
        scenario(name, **options).draw(np.random.default_rng(0))
