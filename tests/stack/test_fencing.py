"""A process that wakes from a freeze, after another has taken its lock, writes nothing."""

import pytest

from superloop.api import once, operations
from superloop.api.session import Session
from superloop.model.errors import BadInput
from superloop.model.forge import Repository
from superloop.model.operation import Operation
from superloop.model.tracking import Pull, PullRequest
from superloop.services import embedded
from superloop.store.lease import Stale
from superloop.store.tracking import decode_shown, shown_key


@pytest.fixture
def session(new_node):
    home = new_node().home
    with embedded.using(home), Session(home) as session:
        yield session


def expire(session, pattern):
    (key,) = session.engine.redis.command("KEYS", pattern)
    session.engine.redis.command("DEL", key)


def carry_out(session, monkeypatch, *tries):
    """Each of `tries` is called in place of the merge, in turn."""
    turns = iter(tries)
    monkeypatch.setattr(operations, "_perform", lambda own, operation: next(turns)(own))
    session.engine.operations.create(Operation(id="o1", kind="merge", runs=[], created_at=0))
    operations.carry_out(session, "o1")
    return session.engine.operations.get("o1")


@pytest.mark.parametrize("then", ["returns", "fails", "logs"])
def test_an_operation_keeps_the_result_of_its_latest_holder(session, monkeypatch, then):
    def frozen(own):
        expire(session, "*:o1:lease")
        operations.carry_out(session, "o1")
        if then == "fails":
            raise BadInput("It is merged already.")
        if then == "logs":
            own.inform("Merging.")
        return "stale"

    operation = carry_out(session, monkeypatch, frozen, lambda own: "fresh")
    assert (operation.status, operation.result, operation.log) == ("done", "fresh", [])
    assert session.engine.operations.take_overdue() == []


def test_an_operation_whose_lease_ran_out_ends_if_nobody_took_over(session, monkeypatch):
    def slow(own):
        expire(session, "*:o1:lease")
        return "late"

    assert carry_out(session, monkeypatch, slow).result == "late"


@pytest.mark.parametrize("fails", [False, True])
def test_a_request_keeps_the_reply_of_the_repeat_that_took_over(session, fails):
    def frozen(run_id):
        expire(session, "*:turn")
        assert once.once(session, "key", "asked", lambda run_id: "fresh") == "fresh"
        if fails:
            raise BadInput("It is done already.")
        return "stale"

    assert once.once(session, "key", "asked", frozen) == "fresh"
    assert once.once(session, "key", "asked", lambda run_id: "again") == "fresh"


def test_a_pull_request_shows_what_its_latest_holder_saw(session):
    tracking, repository = session.engine.tracking, Repository(site="https://forge.example", name="a/b")
    pull = Pull(key="pull:1", repository=repository, run="1", nonce="n")
    tracking.create(pull)
    frozen = tracking.claim(pull.key, if_due=False)
    expire(session, "*pull:1:lock")
    merged = pull.model_copy(update={"shown": PullRequest(state="merged")})
    assert tracking.claim(pull.key, if_due=False).show(merged)
    with pytest.raises(Stale):
        frozen.show(pull)
    assert decode_shown(session.engine.redis.command("GET", shown_key(pull.key))).state == "merged"
