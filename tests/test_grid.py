"""Our cells beside Hydra's own sweeper and composition."""

import pytest
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper

from metaeval_hydra.core.errors import InputError
from metaeval_hydra.experiments.catalogue import GROUPS, options
from metaeval_hydra.experiments.composer import Composer, interpolated
from metaeval_hydra.experiments.sweep import job
from metaeval_hydra.experiments.sweep.grid import Grid
from metaeval_hydra.experiments.sweep.plan import make_plan


@pytest.fixture
def composer(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/wide.yaml").write_text("defaults: [svr, _self_]\nestimator: {C: '${dims}'}")
    # It sets another group's key, and to that group's default.
    (tmp_path / "model/bossy.yaml").write_text(
        "# @package _global_\nmodel: {estimator: {_target_: sklearn.svm.SVR}}\noptimiser: {sigma: 0.2}"
    )
    return Composer(str(tmp_path))


def plan(*arguments):
    return make_plan(Grid(Composer(), list(arguments)))


@pytest.mark.parametrize(
    "arguments",
    [
        "model=rf,svr benchmark=glob(ro*,s*) dims=2,3 seed=range(2)",
        "model=rf,dt model.estimator.min_samples_leaf=1,2 n_samples=10N,50",
        "optimiser=cma,sa_cma optimiser.sigma=range(0.1,0.3,0.1) +size=2,3 dims=${size}",
        "model=gp,bossy optimiser=cma,sa_cma",
        "model=wide,rf dims=2,4 seed=shuffle(range(2))",
        "model=svr model.estimator={C:2},{gamma:3} model.estimator.C=5,6",
        "benchmark=sphere,suite/bbob dims=2,3 budget=${dims},null",
    ],
)
def test_cells_equal_hydras(composer, arguments):
    (jobs,) = BasicSweeper.split_arguments([composer.parse(word) for word in arguments.split()], None)
    expected = [interpolated(composer.compose(job)) for job in jobs]
    cells = [cell.config for cell in Grid(composer, arguments.split())]
    assert len(cells) == len(expected) and all(config in cells for config in expected)


@pytest.mark.parametrize("group", [group for group in GROUPS if group != "experiment"])
def test_every_option_can_be_planned(group):
    names = [name for name in options(group) if not name.startswith("user/") and name != "optuna_gp"]
    names = [name for name in names if name not in ("suite/pymoo", "nsga2")]  # these need each other
    assert len(plan(f"{group}={','.join(names)}", "n_samples=49").jobs) == len(names)


def test_presets_have_the_papers_sizes_and_can_be_narrowed():
    assert len(plan("experiment=paper1").jobs) == 9900
    assert len(plan("experiment=paper1", "model=gp", "dims=2,4").jobs) == 990
    assert len(plan("experiment=paper2").jobs) == 480 + 80 + 36
    assert len(plan("experiment=paper2", "model=gp", "seed=0").jobs) == 16
    assert len(plan("experiment=paper2", "benchmark=borehole", "seed=0").jobs) == 6 + 4 + 12
    assert all(len(Grid(Composer(), [f"experiment={name}"])) > 1 for name in options("experiment"))


def test_impossible_cells_are_named_and_equal_ones_run_once():
    found = plan("benchmark=glob(*)", "dims=2,8", "n_samples=32N,64")
    assert len(found.jobs) == 11 * 3 + 5 + 2 and found.impossible.total() == 2 * (5 + 2 * 2 + 1)


def test_a_key_depends_on_the_results_alone():
    (key,) = plan().jobs
    assert list(plan("workers=1", "dims=2", "n_samples=64", "force=true", "time_limit=5").jobs) == [key]
    for change in ("seed=1", "optimiser.sigma=0.3", "benchmark.shift=true", "sampler=sobol", "tune=r2"):
        assert list(plan(change).jobs) != [key]


@pytest.mark.parametrize(
    "arguments", [["seed=range(1000000000000)"], ["experiment=paper1", "seed=range(200)"]]
)
def test_a_huge_grid_is_refused_unexpanded(arguments):
    with pytest.raises(InputError, match="limit is 1,000,000"):
        Grid(Composer(), arguments)


def test_a_new_version_of_one_part_runs_only_its_own_cells_again(monkeypatch):
    grid = ["model=gp,rbf", "optimiser=cma,sa_cma"]
    before = plan(*grid).jobs
    with monkeypatch.context() as patch:
        patch.setitem(job.VERSIONS, ("model", "rbf"), 99)
        patch.setattr(job, "_version", job._version.__wrapped__)
        again = [
            each.config["choices"]["model"] for key, each in plan(*grid).jobs.items() if key not in before
        ]
    assert again == ["rbf", "rbf"]


def test_a_users_copy_of_a_released_option_is_read(tmp_path):
    (tmp_path / "sampler").mkdir()
    (tmp_path / "sampler/mine.yaml").write_text("_target_: metaeval_hydra.samplers.Sobol")
    (own,) = make_plan(Grid(Composer(tmp_path), ["sampler=mine"])).jobs.values()
    assert own.config["sampler"] == next(iter(plan("sampler=sobol").jobs.values())).config["sampler"]


def test_hydras_own_values_are_resolved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "experiment").mkdir()
    preset = "# @package _global_\nname: ${hydra:runtime.cwd}/${hydra:runtime.choices.model}\nremark: mine"
    (tmp_path / "experiment/mine.yaml").write_text(preset)
    grid = Grid(Composer(tmp_path), ["experiment=mine", "model=gp,rf"])
    assert [cell.config["name"] for cell in grid] == [f"{tmp_path}/gp", f"{tmp_path}/rf"]
    (tmp_path / "experiment/mine.yaml").write_text(f"{preset}\nn_sample: 8")
    with pytest.raises(InputError, match="Did you mean 'n_samples'"):
        Grid(Composer(tmp_path), ["experiment=mine"])
