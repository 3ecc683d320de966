import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmmbridge.matching.balance import rebalance
from pmmbridge.matching.fractional import match_on_scores
from pmmbridge.matching.single import match_lowest_row

# Small whole numbers tie often; tiny beside huge numbers tie through rounding.
score = st.integers(-4, 4).map(float) | st.floats(-1e9, 1e9) | st.sampled_from([1e-20, 2e-20, 1e6])
scores = st.lists(score, min_size=1, max_size=40).map(np.array)


@given(scores, scores)
def test_sorted_matching_equals_the_all_pairs_rule(donors, recipients):
    distances = np.abs(recipients[:, None] - donors)
    values = np.cos(np.arange(len(donors)))
    match = match_lowest_row(donors, values, recipients)
    assert match.donors.tolist() == distances.argmin(axis=1).tolist()
    tied = distances == distances.min(axis=1, keepdims=True)
    assert (match.lowest <= np.where(tied, values, np.inf).min(axis=1)).all()
    assert (match.highest >= np.where(tied, values, -np.inf).max(axis=1)).all()


def fractions(donors, recipients, w, size, tilt):
    both = np.concatenate([donors, recipients]).reshape(len(donors) + len(recipients), -1)
    gives = np.arange(len(both)) < len(donors)
    weights = np.append(w, np.ones(len(recipients)))
    matching = match_on_scores(both, np.zeros(len(both), int), weights, gives, ~gives, size, tilt)
    return matching, (matching.pools @ matching.groups).toarray()[~gives][:, gives]


@given(scores, scores, st.integers(1, 25))
def test_a_pool_is_the_nearest_and_all_tied_with_the_last(donors, recipients, size):
    w = 1.0 + np.arange(len(donors)) % 3
    distances = np.abs(recipients[:, None] - donors)
    pooled = distances <= np.sort(distances)[:, [min(size, len(donors)) - 1]]
    expected = pooled * w / (pooled @ w)[:, None]
    np.testing.assert_allclose(fractions(donors, recipients, w, size, tilt=False)[1], expected)


@given(st.integers(0, 10_000), st.sampled_from([1, 6]))
def test_tilting_puts_the_pools_mean_on_the_recipient(seed, decimals):
    rng = np.random.default_rng(seed)
    donors, recipients = (rng.standard_t(3, n).round(decimals) for n in (60, 40))
    w = rng.lognormal(0, 1.5, 60)
    pooled = fractions(donors, recipients, w, 20, tilt=False)[1] > 0
    shares = fractions(donors, recipients, w, 20, tilt=True)[1]
    low, high = np.where(pooled, donors, np.inf).min(1), np.where(pooled, donors, -np.inf).max(1)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares @ donors, np.clip(recipients, low, high), atol=1e-7)
    assert not shares[~pooled].any()


def test_tilting_in_several_dimensions_moves_towards_the_recipient():
    rng = np.random.default_rng(0)
    donors, recipients = rng.normal(size=(300, 2)), rng.normal(0.7, 0.8, (100, 2))
    plain, tilted = (
        fractions(donors, recipients, np.ones(300), 20, tilt)[1] for tilt in (False, True)
    )
    assert (
        np.abs(tilted @ donors - recipients).mean()
        < 0.4 * np.abs(plain @ donors - recipients).mean()
    )


def test_balanced_draws_keep_their_probabilities():
    rng = np.random.default_rng(0)
    matching, shares = fractions(
        rng.normal(size=30), rng.normal(size=300), rng.uniform(1, 5, 30), 20, True
    )
    recipients, values = np.arange(30, 330), np.append(rng.normal(0, 3, 30), np.zeros(300))[:, None]
    counts = np.zeros((300, 30))
    for _ in range(400):
        drawn = matching.draw(recipients, rng.random((2, 300)))
        drawn = rebalance(matching, recipients, drawn, values, np.ones(330), rng)
        assert values[drawn].sum() == pytest.approx((shares @ values[:30]).sum(), abs=1)
        counts[np.arange(300), drawn] += 1
    expected = 400 * shares[shares > 0.02]
    assert ((counts[shares > 0.02] - expected) ** 2 / expected).mean() < 1.1
