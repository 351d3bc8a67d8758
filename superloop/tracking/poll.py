"""Defines `Poll`, which holds the forge and the lease for one poll of a watch, issue or pull request."""

from dataclasses import dataclass, field

from superloop.engine.engine import Engine
from superloop.forges.forge import Forge
from superloop.model.forge import Comment
from superloop.model.run import Run
from superloop.store.tracking import Turn
from superloop.tracking import posts

MARK = "<!-- superloop "


@dataclass
class Poll:
    engine: Engine
    turn: Turn
    forge: Forge
    _writers: dict[str, bool] = field(default_factory=dict)

    def now(self) -> float:
        return self.engine.redis.now()

    def is_writer(self, login: str) -> bool:
        if login not in self._writers:
            self._writers[login] = self.forge.can_write(login)
        return self._writers[login]

    def may_steer(self, comment: Comment) -> bool:
        """True if a writer wrote it. Ours are known by their mark, as the token may be a person's own."""
        return not comment.body.startswith(MARK) and self.is_writer(comment.author)

    def newest(self, run_id: str | None) -> Run | None:
        runs = self.engine.runs
        return runs.get_if_readable(runs.latest_try(run_id)) if run_id else None

    def post(self, number: int, nonce: str, text: str) -> int:
        """Makes the one comment with this nonce say `text`, and returns its id.

        The nonce is random and was stored first, so it finds a comment whose reply was lost.
        """
        mark = f"{MARK}{nonce} -->\n"
        body = mark + posts.sanitized(self.engine, text)
        found = [
            each
            for each in self.forge.comments(number)
            if each.body.startswith(mark) and self.is_writer_or_app(each)
        ]
        if not found:
            return self.forge.add_comment(number, body)
        first, *later = found
        if first.body.strip() != body.strip():
            self.forge.edit_comment(first.id, body)
        for twin in later:  # a slow forge stored it after all, when it had been posted again
            if twin.author == first.author:
                self.forge.delete_comment(twin.id)
        return first.id

    def is_writer_or_app(self, comment: Comment) -> bool:
        """True if the comment can be ours, and so is not a stranger's copy of our mark."""
        return not comment.author or self.is_writer(comment.author)
