import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import fastlbp

# The same examples on every run; no deadline, because a first call compiles.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _names_for_examples(doctest_namespace):
    doctest_namespace.update(np=np, fastlbp=fastlbp)


@pytest.fixture(autouse=True)
def _restore_threads():
    before = fastlbp.get_num_threads()
    yield
    fastlbp.set_num_threads(before)
