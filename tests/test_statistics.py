import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from metaeval_hydra.report import formats, statistics
from metaeval_hydra.report.claims import verdict


def test_holm_on_a_worked_example():
    assert statistics.holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holm_lies_between_no_correction_and_bonferronis(p):
    p = np.array(p)
    assert (p <= statistics.holm(p)).all() and (statistics.holm(p) <= np.minimum(1, len(p) * p)).all()


def test_signed_ranks_on_known_cases():
    sweep = statistics.paired(np.arange(9.0))
    assert (sweep.wins, sweep.ties, sweep.losses, sweep.effect, sweep.p) == (
        8,
        1,
        0,
        1,
        pytest.approx(2 / 2**8),
    )
    assert statistics.paired(np.array([1.0, 2, 3, -4])).effect == pytest.approx(0.2)
    assert statistics.paired(np.zeros(5)).p == 1


def test_critical_difference_is_demsars():
    assert statistics.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)


def test_an_interval_resamples_whole_units():
    values = np.random.default_rng(0).normal(size=41)
    expected = stats.bootstrap([values], np.median, method="percentile", rng=0).confidence_interval
    interval = statistics.median_interval(values, np.arange(41))
    assert interval == pytest.approx(tuple(expected), abs=0.08)
    assert statistics.median_interval(values.repeat(50), np.arange(41).repeat(50)) == interval


def test_knee():
    sizes = np.arange(101)
    # The point of (x, 1 − (1 − x)²) nearest to (0, 1) solves x = 2 (1 − x)³.
    assert statistics.knee(sizes, 1 - (1 - sizes / 100) ** 2, logarithmic=False) == 41
    sizes, quality = np.array([16, 64, 256, 4096]), np.array([0.0, 0.8, 0.99, 1.0])
    assert (statistics.knee(sizes, quality, False), statistics.knee(sizes, quality, True)) == (256, 64)


def test_verdicts():
    cases = [True, True], [True, False], [True, False, False]
    assert list(map(verdict, cases)) == ["holds", "holds in part", "does not hold"]


def test_users_text_stays_text():
    table = pd.DataFrame({"a|b": [r"[<b> 5% $x_1$ \input"], "Δf": [0.12345]})
    assert formats.markdown(table).splitlines()[::2] == [
        r"| a\|b | Δf |",
        r"| \[\<b\> 5% \$x_1\$ \\input | 0.123 |",
    ]
    assert r"{[}\textless{}b\textgreater{} 5\% \$x\_1\$ \textbackslash{}input & 0.123 \\" in formats.latex(
        table
    )
