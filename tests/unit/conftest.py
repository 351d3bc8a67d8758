"""Fixtures of the fast tests."""

from functools import partial

import pytest

from tests.harness.spec_replay import Replay


@pytest.fixture
def replay(tmp_path):
    return partial(Replay, tmp_path)
