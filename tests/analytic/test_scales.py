"""Scales and periods read from the inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from analytic.scales import likely_periods, occupied_extent, spacing


@given(st.floats(1e2, 1e9), st.floats(1e-6, 1e6))
def test_gaps_and_outliers_do_not_count_as_extent(far, unit):
    x = np.r_[np.arange(50.0), far + np.arange(50.0), -far] * unit
    assert occupied_extent(x[:, None])[0] == pytest.approx(100 * unit, rel=1e-4)


def test_a_column_of_few_values_keeps_its_whole_extent():
    x = np.array([[0, 7], [1, 7], [0, 7], [5, 7.0]])
    assert occupied_extent(x).tolist() == [5, 1]


def test_spacing_is_the_distance_to_the_next_distinct_row(rng):
    x = rng.normal(size=(30, 3))
    assert spacing(x) == pytest.approx(np.median(KDTree(x).query(x, k=2)[0][:, 1]))
    assert spacing(np.repeat(np.arange(0, 9, 0.5), 3)[:, None]) == 0.5


@given(st.floats(0.5, 1.5), st.sampled_from([0, 300, 1e8]))
def test_a_faint_cycle_is_found_beside_a_slow_wave_and_a_far_row(period, far):
    rng = np.random.default_rng(0)
    t = np.r_[rng.uniform(0, 10, 150), far]
    y = 2 * np.sin(t / 1.2) + 0.4 * np.sin(2 * np.pi * t / period) + rng.normal(0, 0.1, 151)
    assert np.abs(np.divide(likely_periods(t, y, 6), period) - 1).min() < 0.04
