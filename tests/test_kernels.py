"""The tuned primitives against NumPy, SciPy and published values. LDA's are in test_lda.py."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special, stats
from scipy.sparse import csr_array

from bayes_gallery.inference.compiled import as_argument
from bayes_gallery.inference.kernels import gaussians, matrices, softplus, sparse, spins, tiles, vectors
from bayes_gallery.inference.kernels import special as ours
from bayes_gallery.inference.regression.likelihoods import normal


@given(st.integers(0, 40))
def test_the_vector_primitives_match_numpy(size):
    x, y = original = np.random.default_rng(size).standard_normal((2, size))
    a, b = original.copy()
    assert vectors.dot(a, b) == pytest.approx(x @ y)
    vectors.swap(a, b)
    vectors.add_scaled(a, 3.0, b)
    np.testing.assert_allclose([a, b], [y + 3 * x, x])
    vectors.assign(a, y)
    np.testing.assert_array_equal(a, y)


@given(st.integers(1, 9), st.integers(1, 1_200))
def test_tiled_products_match_numpy(terms, rows):
    rng, first = np.random.default_rng(rows), rows // 3
    columns, weights = rng.standard_normal((terms, rows)), rng.standard_normal((70, terms))
    outcome, offset = rng.standard_normal((2, rows))
    predictor, gradient = offset[first:].copy(), np.ones(terms)
    tiles.add_product(predictor, columns, first, weights[0])
    tiles.add_transposed_product(gradient, columns, first, outcome[first:])
    np.testing.assert_allclose(predictor, (offset + weights[0] @ columns)[first:])
    np.testing.assert_allclose(gradient, 1 + columns[:, first:] @ outcome[first:])
    count, sigma = rng.integers(1, 4, rows).astype(float), rng.uniform(1, 2, (70, 1))
    totals = tiles.sum_for_each(as_argument(normal, *[outcome] * 5), outcome, count, columns, offset, weights, sigma)
    np.testing.assert_allclose(
        totals, (-np.log(sigma) - ((outcome - offset - weights @ columns) / sigma) ** 2 / 2) @ count
    )


@pytest.mark.parametrize("scale", [0.0, 1.0, 1_000.0])
@pytest.mark.parametrize("most", [1, 9])
def test_the_sum_of_softplus_neither_overflows_nor_loses_digits(scale, most, rng):
    predictor, count = scale * rng.standard_normal(2_500), rng.integers(1, most + 1, 2_500).astype(float)
    probability = predictor.copy()
    assert softplus.sum_softplus(probability, count) == pytest.approx(np.logaddexp(0, predictor) @ count, rel=1e-13)
    np.testing.assert_allclose(probability, special.expit(predictor), atol=1e-300)


@pytest.mark.parametrize("size", [1, 2, 7])
def test_small_factors_and_inverses_match_lapack(size, rng):
    root = rng.standard_normal((size, size + 2))
    chol = matrices.cholesky(root @ root.T)
    np.testing.assert_allclose(chol, np.linalg.cholesky(root @ root.T))
    np.testing.assert_allclose(matrices.invert_lower(chol), np.linalg.inv(chol), atol=1e-12)
    np.testing.assert_allclose(matrices.precision_of(chol), np.linalg.inv(root @ root.T))
    assert np.all(np.diag(matrices.cholesky(np.ones((size, size)))) > 0)


@pytest.mark.parametrize("features", [1, 4])
def test_the_log_normal_density_matches_scipy(features, rng):
    x, mean, out = rng.standard_normal((features, 50)), rng.standard_normal(features), np.empty(30)
    chol = np.tril(rng.uniform(0.5, 2, (features, features)))
    gaussians.log_normal(out, 3.0, x, 11, mean, chol, np.empty_like(x))
    np.testing.assert_allclose(out, 3 + stats.multivariate_normal(mean, chol @ chol.T).logpdf(x.T[11:41]))


@pytest.mark.parametrize("scale", [0.0, 1.0, 1_000.0])
@pytest.mark.parametrize("components", [1, 3, 50])
def test_a_full_block_is_normalised_without_overflow(components, scale, rng):
    rows = gaussians.block_for(components)
    logs = scale * rng.standard_normal((components, rows + 5))
    terms = logs.copy()
    total = gaussians.normalise(terms, 5, rows + 5, np.empty((3, rows)))
    assert total == pytest.approx(special.logsumexp(logs[:, 5:], axis=0).sum())
    np.testing.assert_allclose(terms, np.hstack([logs[:, :5], special.softmax(logs[:, 5:], axis=0)]), atol=1e-100)


def test_weighted_moments_match_numpy_far_from_zero(rng):
    x, responsibility = 1e6 + rng.standard_normal((3, 1_100)), rng.random((2, 1_100))
    found = gaussians.moments(x, responsibility, np.full((2, 3), 1e6 + 1))
    for r, size, mean, scatter in zip(responsibility, *found, strict=True):
        assert size == pytest.approx(r.sum())
        np.testing.assert_allclose(mean, np.average(x, axis=1, weights=r), rtol=1e-14)
        np.testing.assert_allclose(scatter / size, np.cov(x, aweights=r, ddof=0), atol=1e-9)


def test_a_stream_is_splitmix64_in_whole_numbers():
    state = 1_234_567
    for _ in range(20):
        stream, chance = spins.next_chance(np.uint64(state))
        bits = state = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        assert (stream, spins.random_bits(np.uint64(state)), chance) == (state, bits, bits >> 32)


def test_chances_are_uniform_and_uncorrelated_within_and_between_streams(rng):
    chances = np.array([spins.draw_chances(101, rng)[:101] for _ in range(1_000)]) / spins.CERTAIN
    assert stats.kstest(chances.ravel(), "uniform").pvalue > 1e-4
    for a, b in ((chances[1:], chances[:-1]), (chances[:, 1:], chances[:, :-1])):
        assert stats.pearsonr(a.ravel(), b.ravel()).pvalue > 1e-4


@pytest.mark.parametrize("side", [2, 3, 40])
def test_a_spins_case_counts_its_neighbours_on_a_torus(side, rng):
    lattice, cases = rng.choice(np.array([-1, 1], np.int8), (side, side)), np.empty((side, side), np.uint8)
    for i in range(side):
        spins.find_cases(lattice, i, cases[i])
    np.testing.assert_array_equal(cases, 13 + ndimage.convolve(lattice, [[0, 1, 0], [1, 9, 1], [0, 1, 0]], mode="wrap"))


@pytest.mark.parametrize("threshold", [0, 7, spins.CERTAIN])
@pytest.mark.parametrize("chance", [0, 6, 7, spins.CERTAIN - 1])
def test_a_spin_flips_only_below_the_threshold(chance, threshold):
    lattice = np.ones((2, 2), np.int8)
    spins.flip_if_below(lattice, 1, np.uint64(0), chance, threshold)
    assert lattice.tolist() == [[1, 1], [-1 if chance < threshold else 1, 1]]


def test_the_logarithm_and_the_gamma_ratio_match_scipy(rng):
    x = np.concatenate([np.exp(rng.uniform(-700, 700, 300)), 1 + rng.uniform(-0.3, 0.5, 300) ** 9])
    np.testing.assert_allclose([ours.log(each) for each in x], np.log(x), rtol=1e-15)
    np.testing.assert_allclose([ours.log1p(each) for each in x], np.log1p(x), rtol=1e-15)
    assert np.isnan(ours.log(np.nan))
    for x in np.exp(rng.uniform(-8, 30, 200)):
        steps = x + np.arange(n := rng.integers(0, 300))
        value, slope = ours.log_rising(x, float(n))
        assert (value, x * slope) == pytest.approx((np.log(steps).sum(), (x / steps).sum()), rel=1e-11, abs=1e-11)


@pytest.mark.parametrize(
    ("size", "share", "dense"), [(1, 0, 0), (60, 0.01, 0), (60, 0.01, 3), (40, 0.2, 9), (400, 0.002, 1)]
)
def test_the_sparse_factor_matches_lapacks(size, share, dense, rng):
    mask = np.pad((rng.random((size, size)) < share) | np.eye(size, dtype=bool), (0, dense), constant_values=True)
    matrix = mask * rng.standard_normal(mask.shape)
    matrix = matrix + matrix.T + 40 * np.eye(len(matrix))
    meets = csr_array(matrix[:size, :size])
    pattern = sparse.fill_in(meets.indptr.astype(int), meets.indices.astype(int), dense, 10**6)
    places = pattern.rows.astype(int), np.repeat(np.arange(len(matrix)), np.diff(pattern.starts.astype(int)))
    values, chol, x = matrix[places], np.linalg.cholesky(matrix), rng.standard_normal(len(matrix))
    assert values.size == np.count_nonzero(chol)
    assert sparse.factorise(pattern, values) == pytest.approx(np.log(np.diag(chol)).sum())
    np.testing.assert_allclose(values, chol[places], atol=1e-14)
    inverse = np.linalg.inv(chol)
    for function, same in [
        (sparse.solve, inverse),
        (sparse.solve_transposed, inverse.T),
        (sparse.multiply_transposed, chol.T),
    ]:
        function(pattern, values, found := x.copy())
        np.testing.assert_allclose(found, same @ x, atol=1e-12)
    assert not sparse.fill_in(meets.indptr.astype(int), meets.indices.astype(int), dense, values.size - 1).starts.size
