"""Submits a batch of runs: either all of them are queued, or none is."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from math import inf

from superloop.config.load import NodeConfig
from superloop.engine.engine import Engine
from superloop.engine.submit import start_plan
from superloop.engine.submit.draft import Draft
from superloop.engine.submit.drafter import Drafter
from superloop.engine.submit.pasted_secrets import PastedSecrets
from superloop.engine.submit.runs import new_run, store
from superloop.model.batch import Batch, BatchFile, Budget
from superloop.model.errors import BadInput
from superloop.model.run import Run


@dataclass(frozen=True)
class BatchDraft:
    drafts: list[Draft]
    """The draft of each run. Their `needs` still hold names, not run ids."""
    budget: Budget

    def remarks(self, config: NodeConfig) -> list[str]:
        capped = config.model_copy(update={"daily_cost": config.daily_cost or self.budget.max_cost})
        return [*dict.fromkeys(remark for draft in self.drafts for remark in draft.remarks(capped))]

    @property
    def worst_case(self) -> str:
        calls = min(sum(draft.max_calls for draft in self.drafts), self.budget.max_calls or inf)
        dollars = min(
            sum(draft.settings.max_cost or inf for draft in self.drafts), self.budget.max_cost or inf
        )
        cost = f"about ${dollars:.2f} of reported cost" if dollars < inf else "no cap on the cost"
        return f"At worst: {calls:,} agent calls, and {cost}."


def draft_batch(file: BatchFile, drafter: Drafter) -> BatchDraft:
    drafts = []
    for entry in file.entries:
        try:
            drafts.append(replace(drafter.draft(entry.goal, entry.settings), needs=entry.needs))
        except BadInput as error:
            raise BadInput(f"{entry.where}: {error}") from None
    return BatchDraft(drafts, file.budget)


def submit_batch(engine: Engine, drafted: BatchDraft, *, again: bool) -> list[Run]:
    digest = hashlib.sha256()
    for draft in drafted.drafts:
        start_plan.refuse_if_taken(engine, draft)
        digest.update(ascii((draft.goal, draft.settings.model_dump_json(), draft.needs)).encode())
    while True:
        batch = Batch(id=f"b{secrets.token_hex(4)}", digest=digest.hexdigest(), **drafted.budget.model_dump())
        runs = _runs(engine, drafted.drafts, batch)
        if store(engine, runs, batch, again=again):
            engine.dispatch()
            return runs


def _runs(engine: Engine, drafts: list[Draft], batch: Batch) -> list[Run]:
    ids, now = engine.runs.free_ids(len(drafts)), engine.redis.now()
    by_name = {draft.settings.name: run_id for draft, run_id in zip(drafts, ids, strict=True)}
    members = (replace(draft, batch=batch.id, needs=[by_name[n] for n in draft.needs]) for draft in drafts)
    pasted = PastedSecrets()
    return [
        new_run(engine, draft, now, run_id, pasted=pasted) for draft, run_id in zip(members, ids, strict=True)
    ]
