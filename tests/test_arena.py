import json
import sys

import numpy as np
import pytest
from support import ROOT

sys.path.append(str(ROOT / "benchmarks"))

import arena
import arena_development
import arena_held_out
from arena_entrants import ENGINE, PEERS, worst_for_failures
from arena_models import search
from arena_run import Run
from arena_scores import missed_volumes, paired, scored, summary

PROBLEMS = {each.name: each for each in [*arena_development.PROBLEMS, *arena_held_out.PROBLEMS]}
PUBLISHED = {
    "box/hartmann": -3.32237,
    "limits/spring": 0.0126652,
    "limits/weld": 1.724852,
    "limits/truss": 5060.85,
    "limits/exchangers": 7049.25,
    "limits/g9": 680.630,
    "limits/reducer": 2994.47,
    "mixed/vessel": 6059.71,
}


def sample(run, count):
    return run.points(run.task.space.draw(count, np.random.default_rng(1)))


def test_a_third_of_the_families_is_held_out_and_covers_every_track():
    tuned, held = (
        {each.model.name.split("-")[0] for each in part.PROBLEMS}
        for part in (arena_development, arena_held_out)
    )
    assert not tuned & held
    assert len(held) >= len(tuned | held) / 3
    tracks = [each.track for each in arena_held_out.PROBLEMS]
    assert min(map(tracks.count, ENGINE.tracks)) >= 2


@pytest.mark.parametrize("name", PUBLISHED)
def test_optima_are_the_published_ones(name):
    assert Run(PROBLEMS[name], 0).best_value == pytest.approx(PUBLISHED[name], rel=1e-5)


def test_the_search_finds_a_published_optimum():
    model = PROBLEMS["limits/spring"].model
    assert model.outputs(search(model))[0] == pytest.approx(PUBLISHED["limits/spring"], rel=1e-5)


@pytest.mark.parametrize(
    "name", [name for name, each in PROBLEMS.items() if each.track in ("mixed", "limits")]
)
def test_each_seed_moves_the_optimum_and_keeps_it_within_reach(name):
    runs = [Run(PROBLEMS[name], seed) for seed in range(3)]
    for run in runs:
        point = run.best_point()
        assert run.task.space.allows({name: [value] for name, value in point.items()}).all()
        run.call(point)
        assert run.result()["regrets"] == [0, 0]
    assert len({run.task.space for run in runs} | {str(run.best_point()) for run in runs}) > 3


def test_stored_runs_belong_to_the_problems_as_they_are_now():
    records = {each["problem"]: each for each in arena.stored("random") if each["seed"] == 0}
    assert records.keys() == PROBLEMS.keys()
    for name, record in records.items():
        again = arena.measure(PEERS["random"], PROBLEMS[name], 0)
        key = "fronts" if "fronts" in record else "regrets"
        np.testing.assert_allclose(again[key][1], record[key][1], rtol=1e-4, atol=1e-9, err_msg=name)


def test_no_stored_run_beats_an_optimum():
    records = [record for peer in PEERS for record in arena.stored(peer) if "regrets" in record]
    for each in records:
        if (regret := min(each["regrets"])) < 0:  # by no more than the tolerance on limits allows
            assert -regret < 1e-9 + 1e-5 * abs(Run(PROBLEMS[each["problem"]], 0).best_value), each


def test_a_third_of_the_box_crashes_and_peers_are_told_the_worst_value():
    run = Run(PROBLEMS["mixed/rosenbrock"], 0)
    told = list(map(worst_for_failures(run), sample(run, 300)))
    crashes = np.flatnonzero(np.isnan(np.array(run.true_outputs)[:, 0]))
    assert len(crashes) == pytest.approx(100, abs=30)
    assert told[crashes[-1]] == np.nanmax(run.true_outputs[: crashes[-1]])


def test_with_noise_the_regret_is_that_of_the_recommended_point():
    run = Run(PROBLEMS["noise/hartmann"], 0)
    seen = [run.call(run.best_point())[0] for _ in range(400)]
    assert np.std(seen) == pytest.approx(0.05 * run.spread[0], rel=0.15)
    poor = sample(run, 1)[0]
    run.recommend(poor)
    run.recommend(run.best_point(), run.best_value + 1.6, 1)
    assert run.result() == {
        "regrets": [pytest.approx(run.truth(poor)[0] + 3.32237, abs=1e-4), 0],
        "covered": True,
    }
    run.recommend(run.best_point(), run.best_value + 1.7, 1)
    assert not run.interval


@pytest.mark.parametrize(("cheaper", "low", "high"), [("two", 0.8, 1), ("useless", -0.4, 0.4)])
def test_cheaper_levels_are_as_informative_as_they_say_and_never_count_as_results(cheaper, low, high):
    run = Run(PROBLEMS["fidelity/slide"], 0, cheaper)
    points = [*sample(run, 100), run.best_point()]
    cheap = [run.call(point, len(run.task.low))[0] for point in points]
    assert low < np.corrcoef(cheap, [run.truth(point)[0] for point in points])[0, 1] < high
    assert run.result()["regrets"] == pytest.approx([run.worst_regret] * 2, rel=1e-5)


def test_fronts_are_scored_against_all_runs_together():
    # Up to (1.1, 1.1), each end dominates 0.11 and both together 0.21, in any units.
    missed = missed_volumes([[[], [[0, 50]]], [[[1, 0]], [[0, 50], [1, 0]]]])
    np.testing.assert_allclose(missed, [[1, 10 / 21], [10 / 21, 0]], atol=1e-12)


def test_scores_are_clipped_and_ratios_use_shared_runs_and_weigh_tracks_alike():
    rows = [("random", name, seed, [9, 2 * seed]) for name in ("box/a", "wide/b") for seed in range(3)]
    rows += [("us", "box/a", 0, [0.2, 0]), ("us", "box/a", 1, [0.02, 0.02]), ("us", "box/a", 2, [99, 99])]
    rows += [("gp", "box/a", 0, [2, 2]), ("gp", "box/a", 1, [2, 2])]
    rows += [("us", "wide/b", 0, [8, 8]), ("gp", "wide/b", 0, [2, 2])]
    runs = scored([dict(zip(("entrant", "problem", "seed", "regrets"), row, strict=True)) for row in rows])
    ours = runs[runs.entrant == "us"]
    assert ours.score.tolist() == pytest.approx([0.01, 0.01, 10, 4])
    ratios = summary(paired(ours, runs[runs.entrant == "gp"], "score"), "ratio", False)
    assert ratios == {
        "box": (pytest.approx(0.01), 2),
        "wide": (pytest.approx(4), 1),
        "all": (pytest.approx(0.2), 3),
    }


def test_the_command_resumes_and_holds_problems_back(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(arena, "OURS_FOLDER", tmp_path)
    arena.main(["box/amplifier", "--seeds", "0"])
    kept, shown = (tmp_path / "engine.jsonl").read_text(), capsys.readouterr().out
    assert json.loads(kept)["problem"] == "box/amplifier"
    assert "/ gp" in shown
    monkeypatch.delattr(arena, "measure")
    arena.main(["box/amplifier", "--seeds", "0"])
    assert capsys.readouterr().out == shown
    with pytest.raises(SystemExit):
        arena.main([arena_held_out.PROBLEMS[0].name])
    assert "No problem matches" in capsys.readouterr().err
