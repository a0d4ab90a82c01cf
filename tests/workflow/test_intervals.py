"""How often the 95% intervals hold the true value, in studies that are drawn at random."""

import pytest

from benchmarks.interval_coverage import STUDIES, coverage


@pytest.mark.parametrize("study", ["three classes", "unequal tiles", "five grades"])
def test_intervals_hold_the_true_value(study):
    # With so few draws, this is 2.5 deviations under 95%.
    assert min(coverage(STUDIES[study], 200).values()) >= 0.91
