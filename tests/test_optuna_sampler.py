import math
import pickle
import time

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.testing import pytest_samplers
from optuna.trial import TrialState, create_trial

from metaeval_hydra import OptunaSampler, engine
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.parsing import parse_task
from metaeval_hydra.core.seeds import stream
from metaeval_hydra.optimisers import optuna_sampler

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
optuna.logging.set_verbosity(optuna.logging.ERROR)
UNIT = {"x": FloatDistribution(0, 1), "y": FloatDistribution(0, 1)}


@pytest.fixture
def shown(monkeypatch):
    """The histories that the engine is shown. It answers at once, with a new point that depends on them alone."""
    histories = []

    def suggest(history, seed):
        histories.append(history)
        U = history.task.space.draw(200, stream(seed, len(history)))
        return History.asked(history.task, U[~(U[:, None] == history.U).all(2).any(1)][:1])

    monkeypatch.setattr(optuna_sampler, "suggest", suggest)
    return histories


def new_study(seed=0, constraints_func=None, **settings):
    return optuna.create_study(sampler=OptunaSampler(seed, constraints_func=constraints_func), **settings)


def bowl(trial):
    return (trial.suggest_float("x", 0, 1) - 0.8) ** 2 + (trial.suggest_float("y", 0, 1) - 0.3) ** 2


def points(study):
    return [tuple(trial.params.items()) for trial in study.trials]


def add(study, x, values=None, **settings):
    study.add_trial(create_trial(params={"x": x, "y": 1 - x}, distributions=UNIT, values=values, **settings))


@pytest.mark.usefixtures("shown")
class TestOptunasOwnContract(
    pytest_samplers.BasicSamplerTestCase, pytest_samplers.MultiObjectiveSamplerTestCase
):
    @pytest.fixture
    def sampler(self):
        return OptunaSampler


def test_trials_are_the_engines_calls():
    study = new_study(3)
    study.optimize(bowl, 9)
    task = parse_task({"x": [0, 1], "y": [0, 1]}, "objective #0", False, None, None, None)
    table = {name: [trial.params[name] for trial in study.trials] for name in "xy"}
    history = History.of_table(task, table | {"objective #0": [trial.value for trial in study.trials]})
    for count in (1, 8):
        assert engine.suggest(history[:count], 3).U[0] == pytest.approx(history.U[count], abs=1e-6)


def test_it_maximises_over_mixed_parameters():
    def objective(trial):
        rate, size = trial.suggest_float("rate", 1e-6, 1, log=True), trial.suggest_int("size", 1, 9)
        bonus = trial.suggest_categorical("kind", [None, 2.5, "c"]) == 2.5
        return bonus - (math.log10(rate) + 4) ** 2 / 4 - (size - 7) ** 2 / 16

    study = new_study(direction="maximize")
    study.optimize(objective, 25)
    assert study.best_value > 0.9


def test_each_state_of_a_trial(shown):
    study = new_study()
    add(study, 0.1, [5.0])
    add(study, 0.2, state=TrialState.FAIL)
    add(study, 0.3, [-9.0], state=TrialState.PRUNED)
    add(study, 0.4, [math.inf])
    add(study, 0.5, [-math.inf])
    add(study, 0.6, [2.0])
    running = study.ask(UNIT)
    study.ask()  # it has asked for nothing, so it has no place yet
    study.ask(UNIT)
    history = shown[-1]
    assert history.task.space.values(history.U)["x"] == pytest.approx(
        [*np.arange(1, 7) / 10, running.params["x"]]
    )
    assert history.failed.tolist() == [False, True, True, True, False, False, False]
    assert history.pending.tolist() == [False] * 6 + [True]
    assert history.y[history.done].tolist() == [5, 2, 2]


def test_several_directions(shown):
    study = new_study(directions=["maximize", "minimize"])
    add(study, 0.1, [1.0, 2.0])
    add(study, 0.2, [math.inf, 3.0])
    add(study, 0.3, [-math.inf, 3.0])
    study.ask(UNIT)
    np.testing.assert_equal(shown[-1].objectives, [[-1, 2], [-1, 3], [np.nan, np.nan]])


def test_too_many_directions_are_refused_before_any_work():
    with pytest.raises(InputError, match="at most 4 directions, and this study has 5"):
        new_study(directions=["minimize"] * 5).ask(UNIT)


@pytest.mark.parametrize("is_older", [False, True])
def test_constraints_reach_the_engine_and_the_best_trial(shown, is_older):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if not is_older:
            trial.set_constraint("room", 0.5 - x)
        return x

    study = new_study(constraints_func=(lambda trial: [0.5 - trial.params["x"]]) if is_older else None)
    study.optimize(objective, 10)
    xs = np.array([trial.value for trial in study.trials])
    assert shown[-1].margins[:, 0] == pytest.approx(0.5 - xs[:-1])
    assert study.best_value == xs[xs >= 0.5].min() > xs.min()


def test_constraints_that_are_missing_or_infinite_count_as_for_optuna(shown):
    study = new_study()
    for k, constraints in enumerate(
        [{"a": 3.0}, {}, {"a": -math.inf}, {"a": math.inf}, {"a": 1.0, "b": -2.0}]
    ):
        add(study, k / 10, [1.0], constraints=constraints)
    study.ask(UNIT)
    assert (shown[-1].violation == 0).tolist() == [False, True, True, False, False]


def test_a_trial_that_is_half_asked_is_pending_at_its_whole_point(shown):
    study = new_study()
    add(study, 0.1, [1.0])
    first = study.ask()
    first.suggest_float("x", 0, 1)
    study.ask(UNIT)
    assert shown[-1].U[-1, 1] == pytest.approx(2 * first.suggest_float("y", 0, 1) - 1)
    assert len(shown) == 2  # one suggestion serves all of a trial's parameters


def test_a_first_batch_is_spread_out():
    study = new_study()
    X = np.array([list(study.ask(UNIT).params.values()) for _ in range(4)])
    assert min(np.linalg.norm(X[i] - X[k]) for i in range(4) for k in range(i)) > 0.02


def test_threads_repeat_no_point(shown, monkeypatch):
    suggest = optuna_sampler.suggest
    monkeypatch.setattr(optuna_sampler, "suggest", lambda *both: time.sleep(0.01) or suggest(*both))
    study = new_study()
    study.optimize(lambda trial: trial.suggest_int("n", 1, 12), 12, n_jobs=4)
    assert sorted(trial.value for trial in study.trials) == list(range(1, 13))
    assert [len(history) for history in shown] == list(range(12))


def test_two_processes_that_plan_at_once_choose_different_points(shown, monkeypatch):
    study = new_study()
    add(study, 0.1, [1.0])
    first, second, suggest = study.ask(), study.ask(), optuna_sampler.suggest

    def interrupted(history, seed):
        monkeypatch.setattr(optuna_sampler, "suggest", suggest)
        bowl(second)
        return suggest(history, seed)

    monkeypatch.setattr(
        optuna_sampler, "_PLANNING", optuna_sampler.threading.RLock()
    )  # processes share no lock
    monkeypatch.setattr(optuna_sampler, "suggest", interrupted)
    assert bowl(first) != bowl(second)


def test_a_resumed_study_goes_on_as_if_it_had_not_stopped(shown, tmp_path):
    whole, storage = new_study(), f"sqlite:///{tmp_path / 'study.db'}"
    whole.optimize(bowl, 6)
    for _ in range(2):
        resumed = new_study(storage=storage, study_name="s", load_if_exists=True)
        resumed.sampler = pickle.loads(pickle.dumps(resumed.sampler))
        resumed.optimize(bowl, 3)
    assert points(resumed) == points(whole)
    assert len(set(points(whole))) == 6


def test_hyperbands_brackets_do_not_repeat_each_other(shown):
    def objective(trial):
        trial.report(value := bowl(trial), 1)
        trial.should_prune()
        return value

    study = new_study(pruner=optuna.pruners.HyperbandPruner(1, 27), study_name="s")
    study.optimize(objective, 12)
    assert len(set(points(study))) == 12


def test_enqueued_trials_are_kept_and_inform(shown):
    study = new_study()
    add(study, 0.1, [1.0])
    study.enqueue_trial({"x": 0.25, "y": 0.75})
    study.enqueue_trial({"y": 0.5})
    waiting = study.ask()
    assert study.ask(UNIT).params["y"] == 0.5
    assert shown[-1].U[-1].tolist() == [-0.5, 0.5]
    assert bowl(waiting) == pytest.approx(0.55**2 + 0.45**2)


def test_a_changed_range_holds_at_once_and_keeps_the_old_trials(shown):
    study = new_study()
    study.optimize(bowl, 4)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1) + trial.suggest_float("y", 2, 3), 2)
    assert all(2 <= trial.params["y"] <= 3 for trial in study.trials[4:])
    assert shown[-1].allowed.tolist() == [False] * 4 + [True]


def test_a_parameter_that_the_user_holds_is_left_out_until_it_is_freed(shown):
    study = new_study()
    study.optimize(bowl, 3)
    free, study.sampler = study.sampler, optuna.samplers.PartialFixedSampler({"y": 0.3}, study.sampler)
    study.optimize(bowl, 4)
    assert (shown[-1].task.space.names, len(shown[-1])) == (["x"], 3)
    study.sampler = free
    study.optimize(bowl, 1)
    assert (shown[-1].task.space.names, len(shown[-1])) == (["x", "y"], 7)


def branches(trial):
    kind = trial.suggest_categorical("kind", ["plain", "ribbed", "cored"])
    if kind == "plain":
        return 1.0
    return (trial.suggest_float(kind, 0, 1) - 0.7) ** 2 + (kind == "ribbed") / 2


def test_conditional_parameters_are_optimised():
    study = new_study()
    study.optimize(branches, 22)
    assert study.best_value < 0.003


def test_a_branch_without_parameters_is_not_run_again_and_again(shown):
    study = new_study()
    study.optimize(branches, 30)
    assert sum(trial.params["kind"] == "plain" for trial in study.trials) <= 3


def test_a_space_that_is_used_up_still_gives_trials():
    study = new_study()
    study.optimize(
        lambda trial: trial.suggest_int("a", 0, 1) + trial.suggest_categorical("b", [True, False]), 6
    )
    assert (len(study.trials), len(set(points(study)[:4]))) == (6, 4)


distributions = st.one_of(
    st.builds(
        lambda low, k: FloatDistribution(low, low * 10**k, log=True), st.floats(1e-9, 9), st.integers(1, 9)
    ),
    st.builds(
        lambda a, n: FloatDistribution(a / 10, (a + n) / 10, step=0.1), st.integers(-9, 9), st.integers(0, 9)
    ),
    st.builds(lambda a, n, k: IntDistribution(a, a + n * k, step=k), *[st.integers(1, 99)] * 3),
    st.builds(lambda n: IntDistribution(1, n, log=True), st.integers(1, 10**6)),
    st.builds(IntDistribution, st.just(0), st.sampled_from([2**32, 2**63 - 1])),
    st.builds(CategoricalDistribution, st.permutations([None, True, 2, 2.5, "2", "", math.nan])),
)


@given(st.dictionaries(st.text(max_size=3), distributions, min_size=1, max_size=3))
def test_every_value_belongs_to_its_distribution(space):
    study = new_study()
    for _ in range(2):
        trial = study.ask(space)
        create_trial(params=trial.params, distributions=space, value=0)  # which checks that it does


def test_seeds(shown):
    firsts = [new_study(seed).ask(UNIT).params for seed in (1, 1, 2, None, None)]
    assert firsts[0] == firsts[1]
    assert len({params["x"] for params in firsts}) == 4
    with pytest.raises(InputError, match="seed must be a whole number"):
        OptunaSampler(0.5)
