"""`Campaign`: asking, telling, and keeping every call."""

import errno
import pickle
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from metaeval_hydra import Campaign
from metaeval_hydra.campaign import journal
from metaeval_hydra.core.errors import InputError

INPUTS = {"a": [0, 1], "k": {"low": 1, "high": 1e4, "log": True}, "m": {"levels": ["steel", "brass"]}}


def wing(a, k, m):
    return {"mass": (a - 0.3) ** 2 + (np.log10(k) - 1) ** 2 + (m == "steel"), "stress": 1 - a}


def opened(storage=None, **changes):
    return Campaign(
        **{"inputs": INPUTS, "target": "mass", "limits": {"stress": {"max": 0.6}}} | changes, storage=storage
    )


def test_it_finds_the_best_design_within_the_limit():
    campaign = opened()
    best = campaign.optimise(wing, budget=25)
    assert len(campaign.table) == 25 and list(campaign.table) == ["a", "k", "m", "mass", "stress"]
    assert best.inputs["a"] >= 0.4 and best.inputs["m"] == "brass" and best.outputs["mass"] < 0.012
    predicted = campaign.predict({"m": ["brass"], "k": [12], "a": [0.42]})
    assert predicted["mass"][0] == pytest.approx(wing(0.42, 12, "brass")["mass"], abs=0.05)


def test_reopening_before_every_ask_gives_the_same_points(tmp_path):
    steady, reordered = opened(), opened(inputs=dict(reversed(INPUTS.items())))
    for count in (3, 1, 2, 4, 1, 2):
        asked = opened(tmp_path).ask(count)
        for campaign in (steady, reordered):
            assert [call.inputs for call in campaign.ask(count)] == [call.inputs for call in asked]
        for call in reversed(steady.pending[:-1]):  # out of order, and one stays pending
            for campaign in (steady, reordered, opened(tmp_path)):
                campaign.tell(call, None if call.number == 2 else wing(**call.inputs))
    pd.testing.assert_frame_equal(steady.table, opened(tmp_path).table)


def test_a_budget_larger_by_one_costs_one_call_after_any_change(tmp_path):
    made = []
    changes = [
        {},
        {"seed": 7},
        {"limits": {"stress": {"max": 0.1}}},
        {"inputs": dict(reversed(INPUTS.items()))},
    ]
    changes += [
        {"inputs": INPUTS | {"a": [0.9, 2], "m": {"levels": ["oak", "brass"]}}},
        {"rules": "a * k < 1"},
    ]
    for budget, change in enumerate(changes, 8):
        opened(tmp_path, **change).optimise(lambda **x: made.append(x) or wing(**x), budget)
        assert len(made) == budget


def test_another_process_tells_and_imports_no_mlflow_or_hydra(tmp_path):
    campaign = opened(tmp_path / "wing.calls")
    (tmp_path / "call").write_bytes(pickle.dumps(campaign.ask(2)[1]))
    program = f"""
import pickle, sys
from metaeval_hydra import Campaign
campaign = Campaign({INPUTS}, "mass", storage="wing.calls")
campaign.tell(pickle.load(open("call", "rb")), {{"mass": 3, "stress": 0}})
assert not {{"mlflow", "hydra", "sklearn", "pandas"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert campaign.best.number == 2 and [call.number for call in campaign.pending] == [1]


def test_a_wrong_tell_is_refused_and_nothing_is_lost(tmp_path):
    campaign = opened(tmp_path)
    first, second = campaign.ask(2)
    wrong = [
        ({"mas": 1, "stress": 0}, "has 'mas'"),
        ({"mass": 1}, "'stress'"),
        (2.0, "'stress'"),
        (False, "no result"),
    ]
    for result, message in wrong:
        with pytest.raises(InputError, match=message):
            campaign.tell(first, result)
    campaign.tell(first, {"mass": 1, "stress": 0})
    with pytest.raises(InputError, match="already told"):
        opened(tmp_path).tell(first, {"mass": 0, "stress": 0})
    second.inputs["a"] = 0.123
    with pytest.raises(InputError, match="did not ask"):
        campaign.tell(second, None)
    assert opened(tmp_path).table["mass"].tolist() == [1] and len(campaign.pending) == 1
    campaign.withdraw(2)
    assert campaign.pending == [] and campaign.cost == 1


def test_results_from_elsewhere_are_free_and_never_best_beyond_the_bounds():
    campaign = opened()
    (asked,) = campaign.ask()
    rows = [
        (0.5, 10, "Brass", 5, 0),
        (3, 10, "brass", -9, 0),
        (0.6, 9, "steel", "FAIL", None),
        (0.7, 9, "steel", None, None),
    ]
    table = pd.DataFrame([*rows, (*asked.inputs.values(), 7, 0)], columns=["a", "k", "m", "mass", "stress"])
    campaign.add(table)
    campaign.add(table)
    campaign.add(campaign.table)
    assert [call.state for call in campaign.calls] == [
        "done",
        "done",
        "done",
        "failed",
    ] and campaign.cost == 1
    assert campaign.best.inputs == {"a": 0.5, "k": 10, "m": "brass"} and len(campaign.history) == 4
    with pytest.raises(InputError, match="stress"):
        campaign.add(table.drop(columns="stress"))


def test_no_best_is_offered_that_breaks_a_limit():
    assert opened(limits={"stress": {"max": -1}}).optimise(wing, 4) is None


def test_every_level_is_tried():
    inputs = {"metal": {"levels": ["steel", "brass", "titanium"]}, "coat": {"levels": ["painted", "bare"]}}
    campaign = Campaign(inputs | {"x": [0, 1]}, "y")
    campaign.optimise(lambda metal, coat, x: x + len(metal) + len(coat), 12)
    assert campaign.table[["metal", "coat"]].nunique().tolist() == [3, 2]


def test_a_small_space_is_used_up_and_no_more():
    campaign = Campaign({"n": {"low": 1, "high": 4, "integer": True}}, "y", rules="n != 3")
    assert campaign.optimise(lambda point: -point["n"], 10, parallel=2).inputs == {"n": 4}
    assert sorted(campaign.table["n"]) == [1, 2, 4] and campaign.ask(2) == []


def test_cheaper_calls_count_at_their_cost():
    def f(x, fidelity):
        return (x - 0.3) ** 2 + 0.1 * x * (fidelity == "coarse")

    campaign = Campaign({"x": [0, 1]}, "y", low={"coarse": 0.25})
    campaign.optimise(f, 8)
    cheap = sum(call.fidelity == "coarse" for call in campaign.calls)
    assert cheap and 7 < campaign.cost == len(campaign.table) + cheap / 4 <= 8
    unaware = Campaign({"x": [0, 1]}, "y", low={"coarse": 0.25})
    unaware.optimise(lambda x: x, 5)
    assert [call.fidelity for call in unaware.calls] == ["high"] * 5


def test_a_place_is_filled_as_soon_as_it_is_free():
    """The second call ends only after all others, which it could not if calls went in batches."""
    lock, running, counts, ended = threading.Lock(), [], [], []

    def f(x):
        with lock:
            running.append(x)
            counts.append(len(running))
            is_slow = len(counts) == 2
        deadline = time.monotonic() + 30
        while (len(ended) < 11 if is_slow else len(counts) < 4) and time.monotonic() < deadline:
            time.sleep(0.005)
        with lock:
            running.remove(x)
            ended.append(is_slow)
        return x

    Campaign({"x": [0, 1]}, "y").optimise(f, 12, parallel=4)
    assert max(counts) == 4 and ended == [False] * 11 + [True]


def test_a_half_written_line_is_no_damage(tmp_path):
    opened(tmp_path).optimise(wing, 3)
    file = tmp_path / "series-1/calls.jsonl"
    whole = file.read_bytes()
    file.write_bytes(whole[:-20])
    assert len(opened(tmp_path).table) == 2
    opened(tmp_path).optimise(wing, 3)
    assert len(opened(tmp_path).table) == 3
    file.write_bytes(whole.replace(b"inputs", b"inp\0ts", 1))
    with pytest.raises(InputError, match="damaged"):
        opened(tmp_path)


def test_a_full_disk_shows_the_result(tmp_path, monkeypatch, capsys):
    def f(x):
        def full(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(journal.Journal, "_append", full)
        return 123.25

    with pytest.raises(InputError, match=r"calls\.jsonl: No space.*123\.25"):
        Campaign({"x": [0, 1]}, "y", storage=tmp_path).optimise(f, 3)
    assert "123.25" in capsys.readouterr().err
    monkeypatch.undo()
    (campaign := Campaign({"x": [0, 1]}, "y", storage=tmp_path)).tell(1, 123.25)
    assert campaign.best.outputs == {"y": 123.25}


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.top, self.asked, self.told = tempfile.TemporaryDirectory(), 60, {}, {}
        self.reopen(60, 0)

    @rule(top=st.sampled_from([45, 60, 90]), seed=st.integers(0, 2))
    def reopen(self, top, seed):
        inputs = {"a": [0, top], "b": [0, top], "c": {"low": 0, "high": 50, "step": 2.5}}
        rules, self.top = ["a + b + c == 100", "a + 5 <= b"], top
        self.campaign = Campaign(inputs, "y", rules=rules, seed=seed, storage=self.folder.name)

    @rule(count=st.integers(1, 3))
    def ask(self, count):
        calls = self.campaign.ask(count)
        assert len(calls) == count
        for call in calls:
            a, b, c = (call.inputs[name] for name in "abc")
            assert abs(a + b + c - 100) < 1e-7 and 5 <= a + 5 <= b <= self.top and c % 2.5 == 0
            assert call.inputs not in [each.inputs for each in self.asked.values()]
            self.asked[call.number] = call

    @precondition(lambda self: len(self.told) < len(self.asked))
    @rule(choice=st.integers(0, 99), fails=st.booleans())
    def tell(self, choice, fails):
        waiting = sorted(self.asked.keys() - self.told.keys())
        call = self.asked[waiting[choice % len(waiting)]]
        self.told[call.number] = None if fails else (call.inputs["a"] - 20) ** 2 + call.inputs["c"]
        self.campaign.tell(call, self.told[call.number])

    @invariant()
    def nothing_is_lost(self):
        calls = self.campaign.calls
        assert [call.inputs for call in calls] == [call.inputs for call in self.asked.values()]
        assert {call.number: call.outputs.get("y") for call in calls if call.state != "pending"} == self.told
        inside = [y for k, y in self.told.items() if y is not None and self.asked[k].inputs["b"] <= self.top]
        assert (best.observed["y"] if (best := self.campaign.best) else None) in (inside or [None])

    def teardown(self):
        self.folder.cleanup()


TestAnyOrderOfEvents = Machine.TestCase
TestAnyOrderOfEvents.settings = settings(max_examples=6, stateful_step_count=20)
