"""One cluster for the whole test run."""

import pytest
from hypothesis import settings

import joinlab

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lab():
    started = joinlab.start()
    yield started
    started.stop()


@pytest.fixture(scope="session")
def spark(lab):
    return lab.spark
