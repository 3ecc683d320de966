import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pmmbridge.matching.balance import balance, spread_evenly
from pmmbridge.matching.pools import Pools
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


def options(donors, values, recipients, w, size, noise, seed=0):
    pools = Pools(np.argsort(values), donors, values, w, np.zeros(len(donors), int), noise)
    count, uniforms = len(recipients), np.random.default_rng(seed).random(len(recipients))
    return pools.options(recipients, np.zeros(count, int), np.full(count, -1), size, uniforms)


@given(st.integers(0, 10_000), st.integers(1, 25))
def test_a_pool_is_the_nearest_donors_in_order_of_value(seed, size):
    rng = np.random.default_rng(seed)
    donors, values, recipients = rng.standard_t(3, (3, 60))
    found = options(donors, values, recipients, rng.lognormal(0, 1, 60), size, 1.0)
    nearest = np.argsort(np.abs(recipients - donors[:, None]), axis=0)[:size]
    assert np.array_equal(np.sort(found.donors, axis=0), np.sort(nearest, axis=0))
    assert (np.diff(values[found.donors], axis=0) > 0).all()
    assert (found.chances > 0).all()
    np.testing.assert_allclose(found.chances.sum(axis=0), 1)


def test_tied_donors_all_give_in_proportion_to_their_weights():
    w = 1.0 + np.arange(50) % 5
    found = options(np.zeros(50), np.arange(50.0), np.zeros(4000), w, 20, 1.0)
    shares = np.bincount(found.donors.ravel(), found.chances.ravel()) / 4000
    np.testing.assert_allclose(shares, w / w.sum(), rtol=0.1)


@given(st.integers(0, 10_000))
def test_tilting_gives_a_recipient_beyond_every_donor_its_expected_value(seed):
    values = np.random.default_rng(seed).permutation(np.linspace(-2, 2, 20))
    recipients = np.array([-1.2, 0.3, 1.0, 9.0])
    found = options(np.zeros(20), values, recipients, np.ones(20), 20, 1.0)
    means = (found.chances * values[found.donors]).sum(axis=0)
    np.testing.assert_allclose(means[:3], recipients[:3], atol=1e-6)
    assert 1.5 < means[3] <= 2


def test_even_uniforms_cover_every_run_of_like_scores():
    scores = np.random.default_rng(0).normal(size=400)
    runs = spread_evenly(scores, 0.3)[np.argsort(scores)].reshape(20, 20)
    assert np.abs(runs.mean(axis=1) - 0.5).max() < 0.06


def test_balanced_draws_keep_their_probabilities():
    rng = np.random.default_rng(0)
    values, x = rng.normal(0, 3, 30), np.vstack([np.ones(300), rng.normal(size=300)])
    found = options(rng.normal(size=30), values, rng.normal(size=300), rng.uniform(1, 5, 30), 20, 3)
    expected_sums = x @ (found.chances * values[found.donors]).sum(axis=0)
    counts = np.zeros(found.donors.shape)
    for _ in range(400):
        drawn = balance(
            found, found.draw(rng.random(300)), values[:, None], x, np.zeros((1, 2)), rng
        )[0]
        assert np.abs(x @ values[drawn] - expected_sums).max() < 3  # unbalanced, the SD is 50
        counts += found.donors == drawn
    common = found.chances > 0.02
    expected = 400 * found.chances[common]
    assert ((counts[common] - expected) ** 2 / expected).mean() < 1.1
