"""Inputs, rules and the history of calls."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaeval_hydra.core.call import Call
from metaeval_hydra.core.errors import InputError
from metaeval_hydra.core.history import History
from metaeval_hydra.core.parsing import parse_space, parse_task

KINDS = {
    "a": [0, 1],
    "n": {"low": 2, "high": 9, "integer": True},
    "l": {"levels": [1, 2.5, 10]},
    "t": {"levels": ["z", "x", "y"]},
    "c": [3, 3],
    "k": {"low": 1e2, "high": 1e7, "log": True},
    "s": {"low": 0.1, "high": 0.75, "step": 0.1},
}
SHARES = {name: [0, 100] for name in "abcde"}
STEPPED = {name: {"low": 0, "high": 1, "step": 0.05} for name in "abcd"}
WHOLE = {name: {"low": 0, "high": 9, "integer": True} for name in "abc"}
# Each with the same condition in plain Python.
RULED = [
    (KINDS, ["s + 0.5 <= a", "k * a > 1e5"], lambda s, a, k, **_: s + 0.5 <= a and k * a > 1e5),
    (KINDS, ["(t == 'x') * n <= 3", "t != 'y'"], lambda t, n, **_: t == "z" or (t == "x" and n <= 3)),
    (SHARES, ["a + b + c + d + e == 100"], lambda **x: abs(sum(x.values()) - 100) < 1e-8),
    (
        SHARES,
        ["a + b + c == 100", "c + d == 30", "a >= 2 * b"],
        lambda a, b, c, d, e: abs(a + b + c - 100) + abs(c + d - 30) < 1e-7 and a >= 2 * b,
    ),
    (SHARES, ["a * b == 250", "c - d == 0"], lambda a, b, c, d, e: abs(a * b - 250) + abs(c - d) < 1e-6),
    (
        SHARES,
        ["(a - 70) ** 2 + (b - 20) ** 2 <= 0.01"],
        lambda a, b, **_: (a - 70) ** 2 + (b - 20) ** 2 <= 0.01,
    ),
    (STEPPED, ["a + b + c + d == 1"], lambda **x: abs(sum(x.values()) - 1) < 1e-12),
    (WHOLE, ["a < b < c", "a + c != 9"], lambda a, b, c: a < b < c and a + c != 9),
    (
        {"Länge (m)": [0, 1], "lambda": [0, 1]},
        "`Länge (m)` ≤ lambda / 4",
        lambda **x: x["Länge (m)"] <= x["lambda"] / 4,
    ),
]


def points(space, U):
    return [space.point(x) for x in space.from_unit(U)]


@given(st.lists(st.floats(-2, 2), min_size=8, max_size=8))
def test_snapping_gives_allowed_values_and_is_stable(u):
    space = parse_space(KINDS)
    snapped = space.snap(np.array([u]))
    (point,) = points(space, snapped)
    assert 0 <= point["a"] <= 1 and point["n"] in range(2, 10) and point["l"] in (1, 2.5, 10)
    assert point["c"] == 3 and point["s"] in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    assert np.log10(point["k"]) == pytest.approx(4.5 + 2.5 * np.clip(u[6], -1, 1))
    np.testing.assert_array_equal(space.snap(snapped), snapped)


@pytest.mark.parametrize(("inputs", "rules", "holds"), RULED)
def test_no_drawn_or_snapped_point_breaks_a_rule(inputs, rules, holds):
    space, rng = parse_space(inputs, rules), np.random.default_rng(0)
    U = np.vstack([space.draw(100, rng), space.snap(rng.normal(size=(100, space.dims)))])
    assert all(holds(**point) for point in points(space, U))
    assert len(np.unique(U, axis=0)) > 40
    np.testing.assert_array_equal(space.snap(U), U)


def test_draws_give_each_level_and_decade_the_same_room():
    values = (space := parse_space(KINDS)).values(space.draw(8000, np.random.default_rng(0)))
    for column in (values["n"], values["l"], values["t"], values["s"], np.log10(values["k"]) // 1):
        counts = np.unique(column, return_counts=True)[1]
        assert counts.min() > 0.85 * counts.max()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("a + s > 2", "No point"),
        ("n / 2 == 1.25", "No point"),
        ("__import__('os').system('touch x') < 1", r"\(Call\)"),
        ("a.real < 1", r"\(Attribute\)"),
        ("a < 1 and s < 1", "two rules"),
        ("a ^ 2 < 1", r"as \*\*"),
        ("a = 1", "== for equality"),
        ("a + s", "compares nothing"),
        ("aa < 1", "Did you mean 'a'"),
        ("t == 'w'", "level of t"),
        ("t + 1 < 2", "the text t"),
        ("a > 9 ** 9 ** 9 ** 9", "No point"),
        ("-" * 990 + "a > 5", "too deep|cannot be read|No point"),
        ("a + " * 500 + "a < 1", "limit is 1,000"),
    ],
)
def test_bad_rules_are_refused_by_name(rule, message):
    with pytest.raises(InputError, match=message):
        parse_space(KINDS, [rule])


def test_a_history_keeps_calls_beyond_the_bounds_but_never_calls_them_best():
    inputs = {"x": [0, 1], "m": {"levels": ["a", "b"]}}
    task = parse_task(inputs, "y", True, {"z": {"max": 5}}, ["x >= 0.1"], {"coarse": 0.1})
    rows = [
        (0.5, "a", 1, 0),
        (2, "a", 9, 0),
        (0.05, "a", 8, 0),
        (0.6, "b", 7, 6),
        (0.7, "gone", 9, 0),
        (0.8, "b", 2, 5),
    ]
    calls = [Call({"x": x, "m": m}, state="done", outputs={"y": y, "z": z}) for x, m, y, z in rows]
    calls += [Call({"x": 0.9, "m": "a"}, "coarse", "done", {"y": 99}), Call({"x": 0.3, "m": "a"})]
    history, kept = History.of_calls(
        task, [*calls, Call({"x": 0.2, "m": "a"}, state="done", outputs={"y": 50})]
    )
    assert kept.tolist() == [0, 1, 2, 3, 5, 6, 7, 8] and history.U[1, 0] == 3
    assert history.ranked()[:3].tolist() == [4, 0, 3] and history.cost == pytest.approx(7.1)
    assert np.flatnonzero(history.failed).tolist() == [7] and np.flatnonzero(history.pending).tolist() == [6]


@given(st.integers(0, 99))
def test_the_front_holds_the_rows_that_nothing_dominates(seed):
    task, rng = (
        parse_task({"x": [0, 1]}, ["a", "b", "c"], ["b"], None, None, None),
        np.random.default_rng(seed),
    )
    Y = rng.random((20, 3))
    history, F = History.asked(task, rng.random((20, 1))).told(Y), Y * [1, -1, 1]
    assert history.front().tolist() == [k for k in range(20) if not (F[k] > F).all(1).any()]


def test_the_order_in_which_a_task_is_written_can_be_undone():
    tasks = [
        parse_task({name: KINDS[name] for name in names}, target, False, None, None, None)
        for names, target in itertools.product(("atk", "kat"), (["y", "z"], ["z", "y"]))
    ]
    table = {"a": [0.2, 0.4], "t": ["z", "x"], "k": [1e3, 1e9], "y": [1, 2], "z": [3, 4]}
    expected = History.of_table(tasks[0].by_name(), table)
    for task in tasks:
        found = History.of_table(task, table).reordered(task.by_name())
        assert found.U.tolist() == expected.U.tolist() and found.outputs.tolist() == [[1, 3], [2, 4]]
