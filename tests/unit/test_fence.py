"""Only the job with the valid token touches a run's files."""

import pytest

from superloop.process.fence import fence
from superloop.store.lease import Stale


def stale():
    raise Stale


def test_a_job_that_thaws_after_its_successor_came_is_kept_out(tmp_path):
    with fence(tmp_path, 5, stale):
        with pytest.raises(Stale), fence(tmp_path, 3, stale):
            pytest.fail("The stale job got in.")
        assert any(tmp_path.glob("5.*"))
