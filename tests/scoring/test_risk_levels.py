import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.scoring.risk_levels import RiskScores


def record(n_perfect, n_missed, n_false):
    predicted = np.repeat([1, 0, 2], [n_perfect, n_missed, n_false])
    return RiskScores.count(np.ones_like(predicted), predicted)


def test_two_misses_in_forty_eight_give_the_reference_values():
    scores = record(46, 2, 0)

    found = (100 * scores.performance_index, scores.time_delay_s, scores.quality_value)
    assert found == pytest.approx((95.652, 2.1667, 23.077), abs=5e-4)


@pytest.mark.parametrize(
    ("counts", "delay_s", "index", "quality"),
    [
        ((1159, 190, 91), 2.401, 75.75, 15.82),
        ((1368, 59, 13), 2.146, 94.74, 22.29),
        ((1226, 11, 203), 1.749, 82.54, 16.77),
    ],
)
def test_the_papers_mean_counts_give_its_delays(counts, delay_s, index, quality):
    scores = record(*counts)

    assert scores.time_delay_s == pytest.approx(delay_s, abs=5e-4)
    assert (100 * scores.performance_index, scores.quality_value) == pytest.approx((index, quality), abs=6e-3)


def test_false_alarms_lower_the_papers_sensitivity_and_misses_its_specificity():
    scores = record(1159, 190, 91)

    assert (scores.risk_sensitivity, scores.risk_specificity) == pytest.approx((0.9272, 0.8592), abs=1e-4)


def test_records_with_one_kind_of_error_average_to_the_papers_table():
    records = [record(530, 190, 0), record(629, 0, 91)]

    means = [
        np.mean([getattr(own, f"risk_{name}") for own in records])
        for name in ("sensitivity", "specificity", "accuracy")
    ]

    assert means == pytest.approx([0.93681, 0.86806, 0.90243], abs=1e-5)


def test_a_perfect_record_has_a_quality_of_25_and_a_zero_denominator_gives_nan():
    assert record(5, 0, 0).quality_value == 25
    assert math.isnan(record(0, 0, 5).performance_index)
    assert math.isnan(record(0, 0, 5).quality_value)
    assert math.isnan(record(0, 0, 0).perfect)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_shares_sum_to_one_and_swapping_sides_swaps_the_errors(pairs):
    true, predicted = zip(*pairs, strict=True)
    scores = RiskScores.count(true, predicted)

    assert scores.perfect + scores.missed + scores.false_alarm == pytest.approx(1)
    assert RiskScores.count(predicted, true).missed == scores.false_alarm
