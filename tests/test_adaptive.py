from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist

from metaeval_hydra import Problem, evaluate, make_benchmark
from metaeval_hydra.core.inputs import Input
from metaeval_hydra.core.space import Space
from metaeval_hydra.optimisers.adaptive import Adaptive
from metaeval_hydra.optimisers.adaptive.kernel import Kernel
from metaeval_hydra.optimisers.adaptive.process import Process
from metaeval_hydra.optimisers.objective import BudgetSpent, Objective
from metaeval_hydra.optimisers.optimiser import Outcome
from metaeval_hydra.problems.problem import Observations
from metaeval_hydra.problems.transforms import rotation


class Design(Problem):
    """Named inputs, some of them discrete, and limits that are met at 0 or less."""

    def __init__(self, f, inputs, limits=(), low=None):
        self.inputs, self.limits, self.n_limits = Space(tuple(inputs)), limits, len(limits)
        super().__init__(self.named(f), self.inputs.bounds, low and self.named(low))

    def named(self, f):
        return lambda x: f(**self.inputs.point(x))

    def snap(self, U):
        return self.inputs.snap(U)

    def observe(self, X, fidelity="high"):
        seen = super().observe(X, fidelity)
        margins = np.array([[self.named(limit)(x) for limit in self.limits] for x in X])
        return Observations(seen.values, margins.reshape(len(X), self.n_limits), seen.errors)


def run(problem, budget, seed=0, known=None):
    objective, rng = Objective(problem, budget), np.random.default_rng(seed)
    if known is not None:
        objective.remember(known, problem.observe(problem.from_unit(known)))
    with suppress(BudgetSpent):
        objective.high(rng.uniform(-1, 1, (1, problem.dims)))
        Adaptive().run(objective, None, rng, Outcome())
    return objective


def best(objective):
    assert objective.violation[objective.best()] == 0
    return objective.y[objective.best()]


def bowl(x):
    return float(((x - 0.3) ** 2).sum())


def box(dims):
    return [(-1, 1)] * dims


def test_it_runs_from_the_python_interface():
    result = evaluate(make_benchmark("branin"), optimiser="adaptive", model="rbf", budget=25)
    assert result.metrics["high_evals"] == 25
    assert result.metrics["delta_f_raw"] < 1e-3
    assert "rho" in result.metrics


def test_the_models_gradient_and_single_prediction_match_its_batch_prediction():
    rng = np.random.default_rng(0)
    X, caution = rng.uniform(-1, 1, (12, 3)), np.array([-1.0, 0.5])
    Y = np.column_stack([np.sin(3 * X).sum(1), X.prod(1)])
    process = Process(Kernel(np.diag([1.0, 5.0, 9.0])), X[0], X, Y - Y[0])

    def batch(x):
        mean, spread = process.predict(x[None])
        return (mean + caution * spread)[0]

    x = rng.uniform(-1, 1, 3)
    values, jacobian = process.bound(x, caution)
    assert values == pytest.approx(batch(x))
    assert jacobian == pytest.approx(approx_fprime(x, batch, 1e-7), abs=1e-4)


def test_it_learns_a_rotated_ill_conditioned_metric():
    turn = rotation(6, np.random.default_rng(1))
    problem = Problem(lambda x: ((x - 0.3) @ turn) ** 2 @ np.logspace(0, 4, 6), box(6))
    assert best(run(problem, 90)) < 1e-3


def test_it_lands_exactly_on_the_walls():
    objective = run(Problem(lambda x: x[0] - x[1] + (x[2] - 0.2) ** 2, box(3)), 25)
    assert objective.X[objective.best(), :2].tolist() == [-1, 1]


def test_a_larger_budget_makes_the_same_first_calls():
    problem = make_benchmark("rastrigin", shift=True)
    short, long = run(problem, 40), run(problem, 70)
    assert np.array_equal(short.X, long.X[:40])
    assert short.low_evals_at == long.low_evals_at[:40]


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e10, 0), (1, 1e3)])
def test_the_units_of_y_do_not_matter(scale, offset):
    f = make_benchmark("camel")
    scaled = Problem(lambda x: scale * f(x) + offset, f.bounds, lambda x: f.low(x) / scale)
    plain = Problem(f, f.bounds, f.low)
    assert np.allclose(run(scaled, 12).X, run(plain, 12).X, atol=1e-3)


def test_an_informative_low_fidelity_saves_calls_and_its_slope_is_reported():
    turn = rotation(8, np.random.default_rng(2))

    def f(x):
        return ((x - 0.3) @ turn) ** 2 @ np.logspace(0, 3, 8)

    problem = Problem(f, box(8), lambda x: 0.5 * f(x - 0.05))
    helped = evaluate(problem, optimiser="adaptive", model="mean", budget=18)
    assert helped.metrics["f_best"] < 1e-3 * best(run(Problem(f, box(8)), 18))
    assert helped.metrics["rho"] == pytest.approx(2, rel=0.1)


def test_a_dearer_low_fidelity_is_called_less():
    problems = [make_benchmark("rastrigin", shift=True, low_cost=cost) for cost in (0.01, 0.1, 1)]
    cheap, dear, full_price = (run(problem, 60).low_evals for problem in problems)
    assert cheap > 2 * dear > full_price == 0


def test_it_stops_paying_for_a_misleading_low_fidelity():
    objective = run(Problem(bowl, box(2), lambda x: -bowl(x)), 100)
    assert best(objective) < 1e-10
    assert objective.low_evals - objective.low_evals_at[1] < 30  # only checks of its ranking


def test_it_leaves_the_wrong_basin_that_a_low_fidelity_offers():
    def wells(x, left):
        return -left * np.exp(-3 * ((x + 0.5) ** 2).sum()) - np.exp(-3 * ((x - 0.5) ** 2).sum())

    assert best(run(Problem(lambda x: wells(x, 0.7), box(2), lambda x: wells(x, 3)), 80)) < -1


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_lightest_beam_that_is_stiff_enough(seed):
    inputs = [Input("width", 0.05, 0.3), Input("height", 0.1, 0.5)]
    beam = Design(
        lambda width, height: width * height, inputs, [lambda width, height: 0.1 / (width * height**3) - 50]
    )
    assert best(run(beam, 40, seed)) == pytest.approx(0.05 * 0.04 ** (1 / 3), rel=1e-4)


def test_it_follows_a_curved_limit():
    inputs = [Input(name, -2, 2) for name in "abcd"]
    problem = Design(lambda **x: sum(x.values()), inputs, [lambda **x: sum(v**2 for v in x.values()) - 1])
    assert best(run(problem, 60)) == pytest.approx(-2, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_it_solves_a_mixed_problem(seed):
    def mass(height, ribs, material):
        return (
            (height - 0.05 * ribs) ** 2 * 50
            + (ribs - 6) ** 2 / 9
            + {"steel": 1, "oak": 0, "tin": 0.5}[material]
        )

    inputs = [
        Input("height", 0.1, 0.5),
        Input("ribs", 2, 9, True),
        Input("material", levels=("steel", "oak", "tin")),
    ]
    assert best(run(Design(mass, inputs), 70, seed)) < 1e-5


@pytest.mark.parametrize("seed", range(2))
def test_it_changes_to_a_material_that_is_better_only_once_the_beam_is_resized(seed):
    density, stiffness = (
        {"steel": 7.8, "titanium": 4.5, "aluminium": 2.7},
        {"steel": 200, "titanium": 110, "aluminium": 70},
    )
    inputs = [Input("w", 0.05, 0.3), Input("h", 0.1, 0.5), Input("metal", levels=tuple(density))]
    limits = [lambda w, h, metal: 10 / (stiffness[metal] * w * h**3) - 50]
    beam = Design(lambda w, h, metal: density[metal] * w * h, inputs, limits)
    assert best(run(beam, 60, seed)) == pytest.approx(2.7 * 0.05 * (4 / 70) ** (1 / 3), rel=1e-3)


def test_it_exhausts_a_small_discrete_space_and_returns():
    inputs = [Input("a", 0, 3, True), Input("b", levels=("x", "y", "z"))]
    objective = run(Design(lambda a, b: a + ord(b), inputs, low=lambda a, b: a), 50)
    assert len(np.unique(objective.X, axis=0)) == objective.high_evals == 12


def test_it_finds_an_optimum_on_the_edge_of_a_region_that_fails():
    def f(x):
        return np.nan if x.sum() > 0.2 else bowl(x)

    objective = run(Problem(f, box(2), f), 60)
    assert best(objective) < 0.08 + 1e-3


def test_it_avoids_the_half_of_the_box_that_fails():
    objective = run(Problem(lambda x: np.nan if x[0] < 0 else bowl(x), box(3)), 80)
    assert best(objective) < 1e-8
    assert objective.succeeded.mean() > 0.75


def test_it_builds_on_hundreds_of_known_rows():
    known = np.random.default_rng(1).uniform(-1, 1, (400, 3))
    assert best(run(Problem(bowl, box(3)), 4, known=known)) < 1e-6


def test_it_gets_near_the_optimum_of_a_noisy_function():
    rng = np.random.default_rng(0)
    objective = run(Problem(lambda x: bowl(x) + 0.01 * rng.normal(), box(3)), 90)
    assert bowl(objective.X[objective.best()]) < 0.03


AWKWARD = {
    "bowl": bowl,
    "constant": lambda x: 7.0,
    "failing": lambda x: np.nan,
    "half failing": lambda x: np.nan if x[0] > 0 else bowl(x),
    "steps": lambda x: np.floor(3 * x).sum(),
    "noise": lambda x: np.sin(1e7 * x.sum()),
    "cliff": lambda x: 1e25 if x[0] > 0.3 else bowl(x),
}


@pytest.mark.filterwarnings("error")
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    high=st.sampled_from(list(AWKWARD)),
    low=st.sampled_from([None, *AWKWARD]),
    dims=st.integers(1, 4),
    budget=st.integers(1, 60),
    seed=st.integers(0, 99),
)
def test_it_spends_the_whole_budget_on_distinct_points(high, low, dims, budget, seed):
    objective = run(Problem(AWKWARD[high], box(dims), AWKWARD.get(low)), budget, seed)
    assert objective.high_evals == budget
    assert np.isfinite(objective.X).all()
    assert (pdist(objective.X) > 0).all()
