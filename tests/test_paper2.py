"""Paper 2's verdicts, on made-up results whose answers are plain."""

import pandas as pd

from metaeval_hydra.report import paper2


def checks(words, frame):
    (claim,) = (claim for claim in paper2.claim if words in claim.text)
    return {label: bool(passed) for label, _, passed in claim.checks(frame)}


def study(**finals):
    shared = {"optimiser": "csa_cma", "optimiser.g_int": "10", "budget": 200, "fit_seconds": 1.0}
    return pd.DataFrame(
        shared | {"model": model, "benchmark": f"f{k}", "delta_f": value}
        for model, values in finals.items()
        for k, value in enumerate(values)
    )


def test_values_below_the_floor_are_level_and_count_against_no_claim():
    frame = study(gp=[1e-10, 1e-10, 0], rbf=[1e-16, 1e-15, 1e-10], rf=[1e-12, 1e-3, 1e-3])
    assert checks("level", frame) == {"gp/rbf": True, "gp/rf": False, "rbf/rf": False}
    assert checks("depend", frame) == {"gp/rf": True, "rbf/rf": True}


def test_a_gap_that_is_the_same_everywhere_does_not_depend_on_the_problem():
    assert not any(checks("depend", study(gp=[1e-8, 1e-5], rbf=[1e-8, 1e-5], rf=[1e-5, 1e-2])).values())


def test_each_setting_has_its_own_verdict_on_training_time():
    seconds = {"stock/rf_2018": [2, 3], "stock/gp": [9, 90], "stock/gp_2018": [1, 7], "rbf": [9e3, 9e3]}
    fits = pd.DataFrame(
        {"optimiser": "random", "model": model, "budget": rows, "benchmark": "f0", "fit_seconds": value}
        for model, values in seconds.items()
        for rows, value in zip((250, 750), values, strict=True)
    )
    frame = pd.concat([study(gp=[1], rbf=[1], rf=[1]), fits], ignore_index=True)
    assert checks("learns", frame) == {"250 rows": True, "750 rows": True}
    assert checks("2018", frame) == {"250 rows": False, "750 rows": True}
    assert checks("this study", frame) == {"gp": False, "rbf": False}
