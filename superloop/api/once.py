"""Carries a request out once, however often it arrives."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress

from superloop.api.session import Session
from superloop.engine.job.heartbeat import repeating
from superloop.model.errors import BadInput, Problem, Unreachable, WrongState
from superloop.store.lease import Stale
from superloop.store.lock import Lock
from superloop.store.requests import TURN_SECONDS, Request, Requests

MOST_KEY_CHARACTERS = 200
POLL_SECONDS = 0.05


def once(session: Session, key: str, asked: str, act: Callable[[str], str]) -> str:
    """Returns what `act` returned for the first request with this key. It gets an id for any new run.

    A request that is refused leaves the key free, so that it can be mended and sent again.
    """
    if not 0 < len(key) <= MOST_KEY_CHARACTERS:
        raise BadInput(f"An idempotency key has 1 to {MOST_KEY_CHARACTERS} characters.")
    engine, digest = session.engine, hashlib.sha256(asked.encode(errors="replace")).hexdigest()
    store, deadline = Requests(engine.redis, key), time.monotonic() + 2 * TURN_SECONDS
    own = Request(digest=digest, run_id=engine.runs.free_ids(1)[0])
    while True:
        if turn := store.take_turn():
            # If this process was frozen and a repeat has taken over, the next turn reads the repeat's reply.
            with suppress(Stale), repeating(turn.renew, engine.config.heartbeat):
                try:
                    return _reply(store, turn, own, act)
                finally:
                    turn.release()
        elif time.monotonic() > deadline:
            raise WrongState("The first request with this idempotency key is still being carried out.")
        time.sleep(POLL_SECONDS)


def _reply(store: Requests, turn: Lock, own: Request, act: Callable[[str], str]) -> str:
    first = store.first(own, turn)
    if first.digest != own.digest:
        raise WrongState("This idempotency key has been used for another request.")
    if first.reply is not None:
        return first.reply
    try:
        reply = act(first.run_id)
    except Problem as error:
        if first == own and not isinstance(error, Unreachable):  # otherwise its run may have been stored
            store.forget(turn)
        raise
    store.finish(first.model_copy(update={"reply": reply}), turn)
    return reply
