"""What a bad ending counts as."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superloop.engine.job import policy
from superloop.model.ending import Cause, Ending
from superloop.model.journal import Tally
from superloop.model.settings import Settings


def decisions(*endings):
    tally = Tally()
    for ending in endings:
        ending = ending if isinstance(ending, Ending) else Ending(cause=ending)
        yield (decision := policy.decide(ending, tally, Settings(), now=1000))
        tally = decision.tally


def test_waits_and_interruptions_between_strikes_neither_add_nor_forgive_one():
    *earlier, last = decisions(
        Cause.ERROR, Cause.USAGE_LIMIT, Cause.STALL, Cause.KILLED, Cause.UNAVAILABLE, Cause.ERROR
    )
    assert [decision.tally.strikes for decision in earlier] == [1, 1, 2, 2, 2]
    assert (last.reason, last.resume_at) == ("three_strikes", 1600)


@pytest.mark.parametrize(
    ("reset_at", "waits"), [(None, [30, 60, 120]), (900, [30, 60, 120]), (5000, [4000] * 3)]
)
def test_a_limit_is_waited_out_until_its_reset_or_with_backoff(reset_at, waits):
    limits = decisions(*[Ending(cause=Cause.USAGE_LIMIT, reset_at=reset_at)] * 3)
    assert [decision.pause[1] - 1000 for decision in limits] == waits


def test_a_guarded_change_gets_its_one_retry_even_on_the_last_strike():
    *_, first, second = decisions(Cause.ERROR, Cause.ERROR, Cause.GUARDED, Cause.GUARDED)
    assert (first.status, second.reason, second.resume_at) == ("IN_PROGRESS", "guarded_files", None)


@given(
    st.lists(
        st.sampled_from([Cause.ERROR, Cause.KILLED, Cause.TIME_LIMIT, Cause.GUARDED]),
        min_size=20,
        max_size=20,
    )
)
def test_no_run_of_fruitless_endings_goes_on_for_ever(causes):
    assert any(decision.status == "BLOCKED" for decision in decisions(*causes))


def test_progress_forgives_the_strikes_before_it():
    *_, progress, strike = decisions(Cause.REFUSED, Cause.REFUSED, Cause.PROGRESS, Cause.REFUSED)
    assert (progress.counts_as, progress.status, strike.tally.strikes) == ("progress", "IN_PROGRESS", 1)


def test_a_question_blocks_until_it_is_answered_and_leaves_the_strikes_and_the_conversation():
    *_, asked = decisions(Cause.REFUSED, Cause.REFUSED, Cause.ASKED)
    assert (asked.status, asked.reason, asked.resume_at) == ("BLOCKED", "question", None)
    assert (asked.tally.strikes, asked.fresh_conversation) == (2, False)
