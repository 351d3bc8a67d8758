"""Makes runs for the tests of the store, which need no target or agent."""

from superloop.model.run import Job, Run
from superloop.model.run_parts import Placement, Spending, Work
from superloop.model.settings import Settings
from superloop.model.target import Target


def new_run(run_id, batch=None, needs=(), time_limit=0):
    return Run(
        id=run_id,
        goal="g",
        settings=Settings(),
        target=Target(location="/t"),
        agents={},
        batch=batch,
        needs=needs,
        job=Job(step="s", role="r", time_limit=time_limit),
        created_at=0,
        placement=Placement(node="n", path="", run_dir="/r", workspace="/w"),
        work=Work(),
        spending=Spending(max_calls=9),
    )
