from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

from metaeval_hydra import evaluate, make_benchmark
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.catalogue import option, options
from metaeval_hydra.experiments.config import build


def draw(name, n, dims, seed=0, centre=None):
    return build("sampler", option("sampler", name)).draw(n, dims, np.random.default_rng(seed), centre)


@pytest.mark.parametrize("name", options("sampler"))
@given(dims=st.integers(1, 6), seed=st.integers(0, 99))
def test_every_design_is_seeded_and_inside_the_box(name, dims, seed):
    X = draw(name, 25, dims, seed, np.full(dims, -1.0))
    assert X.shape == (25, dims) and np.abs(X).max() <= 1
    assert (draw(name, 25, dims, seed, np.full(dims, -1.0)) == X).all()
    assert (draw(name, 25, dims, seed + 1, np.full(dims, -1.0)) != X).any()


@pytest.mark.parametrize(
    ("name", "centre", "law"),
    [
        ("uniform", None, stats.uniform(-1, 2)),
        ("normal", None, stats.truncnorm(-4, 4, scale=0.25)),
        ("normal_centered", np.full(2, 0.84), stats.truncnorm(-1.84 * 4, 0.16 * 4, 0.84, 0.25)),
    ],
)
def test_distribution(name, centre, law):
    assert stats.kstest(draw(name, 4000, 2, centre=centre).ravel(), law.cdf).pvalue > 0.01


def test_wald_steps_have_independent_signs():
    steps = draw("wald_centered", 4000, 2, centre=np.zeros(2)) * 4
    assert stats.kstest(np.abs(steps).ravel(), stats.invgauss(0.1, scale=10).cdf).pvalue > 0.01
    assert stats.chisquare(np.bincount((steps > 0) @ [1, 2])).pvalue > 0.01


@pytest.mark.parametrize(("name", "n"), [("lhs", 50), ("maximin", 50), ("orthogonal", 49), ("sobol", 64)])
def test_one_point_in_each_stratum(name, n):
    strata = np.sort(((draw(name, n, 4) + 1) / 2 * n).astype(int), axis=0)
    assert (strata == np.arange(n)[:, None]).all()


def test_orthogonal_covers_every_pair_of_levels():
    levels = ((draw("orthogonal", 49, 5) + 1) / 2 * 7).astype(int)
    assert all(len(set(levels[:, a] * 7 + levels[:, b])) == 49 for a, b in combinations(range(5), 2))
    with pytest.raises(InputError, match="n_samples=49 or 121"):
        draw("orthogonal", 64, 2)


@pytest.mark.parametrize("name", ["sobol", "halton", "hammersley"])
def test_low_discrepancy(name):
    def discrepancy(name):
        return np.mean([stats.qmc.discrepancy((draw(name, 128, 3, seed) + 1) / 2) for seed in range(5)])

    assert discrepancy(name) < discrepancy("lhs") / 2


def test_maximin_parts_the_closest_pair():
    assert pdist(draw("maximin", 60, 3)).min() > 2 * np.median(
        [pdist(draw("lhs", 60, 3, s)).min() for s in range(9)]
    )


def test_an_own_sampler_gives_shares_of_the_box_and_follows_the_seed():
    def points(seed):
        own = lambda n, dims, rng: np.linspace([0, 1], [1, rng.random()], n)  # noqa: E731
        return evaluate(make_benchmark("booth"), "mean", own, 5, seed=seed).history.U[:5]

    assert points(0)[:, 0].tolist() == [-1, -0.5, 0, 0.5, 1]
    assert (points(0) == points(0)).all() and (points(0) != points(1)).any()


@pytest.mark.parametrize(
    ("own", "said"),
    [
        (lambda n: n, r"function of \(n, dims, rng\)"),
        (lambda n, dims, rng: rng.random((dims, n)), r"Return \(5, 2\)"),
        (lambda n, dims, rng: rng.uniform(-1, 1, (n, dims)), r"in \[0, 1\]"),
        (lambda n, dims, rng: np.full((n, dims), np.nan), "coordinate nan"),
    ],
)
def test_a_broken_sampler_is_named(own, said):
    with pytest.raises(InputError, match=said):
        evaluate(make_benchmark("booth"), "mean", own, 5)
