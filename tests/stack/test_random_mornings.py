"""Random sequences of what a user does. No work is lost, and main only ever points to what has passed.

`SUPERLOOP_TEST_SEEDS=50` plays more of them.
"""

import os
import random
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from unittest import mock

import pytest

from superloop.api import finishing, merging, steering
from superloop.api.session import Session
from superloop.config.caller import Caller
from superloop.engine.control import deliveries
from superloop.engine.submit.runs import submit
from superloop.engine.submit.successors import draft_revision, draft_update
from superloop.model.errors import Problem
from superloop.tasks.stop import stop
from tests.harness.morning import Morning
from tests.harness.repo import Repo

STEPS = 24
SHARED = "".join(f"line {number}\n" for number in range(12))
RESOLVERS = ["sed -i '/^<<<<<<</,/^>>>>>>>/c settled' shared", "git checkout -q HEAD^1 -- shared"]


@dataclass
class Task:
    """A goal, through all of its runs. It is met while there is a file `met-N`, and no `poison-N`."""

    number: int
    run_id: str
    started_from: str
    accepted: bool = False

    @property
    def check(self):
        return f"test -f met-{self.number} -a ! -f poison-{self.number}"

    def is_met_by(self, files):
        return f"met-{self.number}" in files and f"poison-{self.number}" not in files


class World:
    """Every piece of work is a file with a name of its own, which begins with `work-`."""

    def __init__(self, node, repo, script, seed):
        self.node, self.repo, self.random = node, repo, random.Random(seed)
        self.morning, self.session = Morning(node, repo, script), Session(node.home)
        self.first = repo.commit({"shared": SHARED, ".gitignore": "*.out\n"})
        self.tasks, self.numbers = [], count(1)

    def pick(self, condition):
        """Returns a task whose latest run meets the condition, and that run."""
        runs = self.node.engine.runs
        latest = [(task, runs.get_if_readable(runs.latest_try(task.run_id))) for task in self.tasks]
        found = [(task, run) for task, run in latest if run and condition(run)]
        if not found:
            raise Problem("No run fits.")
        return self.random.choice(found)

    def is_unmerged(self, run):
        delivery = deliveries.of_run(self.node.engine, run)
        return run.is_done and delivery and delivery.state != "merged"

    def new_work(self, suffix=""):
        return f"work-{next(self.numbers)}{suffix}"

    def start(self):
        task = Task(len(self.tasks), "", self.morning.main)
        extras = ["true", f"sed -i '1c task {task.number}' shared", f"touch {self.new_work('.out')}"]
        extras += [f"touch poison-{other.number}" for other in self.tasks[-2:]]
        shell = f"touch {self.new_work()}; {self.random.choice(extras)}"
        if self.random.random() < 0.8:
            shell += f"; touch met-{task.number}"
        options = {"goal": shell, "check": task.check, "max_calls": 3, "revive_after": []}
        task.run_id = self.node.complete(self.repo, self.morning.agent, **options).id
        self.tasks.append(task)

    def edit_workspace(self):
        task, run = self.pick(lambda run: run.placement.workspace.exists())
        workspace = Repo.at(run.placement.workspace)
        files = {self.new_work(): "", f"met-{task.number}": ""}
        self.random.choice([workspace.write, workspace.commit])(files)

    def edit_branch(self):
        task, run = self.pick(lambda run: run.work.branch in self.repo.branches())
        poison = {f"poison-{task.number}": ""} if self.random.random() < 0.5 else {}
        self.repo.git("checkout", "--quiet", run.work.branch)
        self.repo.commit({self.new_work(): ""} | poison)
        self.repo.git("checkout", "--quiet", "main")

    def delete_branch(self):
        self.repo.git(
            "branch", "-D", self.pick(lambda run: run.work.branch in self.repo.branches())[1].work.branch
        )

    def teammate_commits(self):
        rest = self.repo.read("main", "shared").partition("\n")[2]
        self.repo.commit({"shared": f"first {next(self.numbers)}\n{rest}\nteammate {next(self.numbers)}\n"})

    def revert(self):
        if self.morning.main == self.first:
            raise Problem("There is nothing to revert.")
        self.repo.git(*self.random.choice(["revert --no-edit -m 1 HEAD", "reset --hard HEAD~"]).split())

    def resume(self):
        self.node.resume(self.pick(lambda run: not run.status.final)[1], max_calls=9)

    def cancel(self):
        self.node.cancel(self.pick(lambda run: not run.status.final)[1])

    def accept(self):
        task, run = self.pick(lambda run: not run.is_done or run.result.merge)
        with mock.patch.object(
            steering, "stop_runs", lambda engine, ids: [stop(engine, each) for each in ids]
        ):
            steering.accept(self.session, run.id)
        task.accepted = True

    def revise(self):
        task, run = self.pick(lambda run: run.status.final)
        feedback = f"touch {self.new_work()} met-{task.number}"
        self.follow(task, draft_revision(self.node.engine, run, feedback, Caller.this_process(), []))

    def update(self):
        task, run = self.pick(self.is_unmerged)
        self.morning.resolves_with(self.random.choice(RESOLVERS))
        self.follow(task, draft_update(self.node.engine, run, Caller.this_process()))

    def follow(self, task, draft):
        if not (draft.inherited or draft.round.old_tip):  # it starts afresh, from the base as it is now
            task.started_from = self.morning.main
        task.run_id = self.node.work_off(submit(self.node.engine, draft)).id

    def merge(self):
        task, run = self.pick(self.is_unmerged)
        before, shared = self.repo.files("main"), self.repo.read("main", "shared").splitlines()
        known = [each for each in self.tasks if self.node.engine.runs.many([each.run_id])]
        if not merging.merge(self.session, run.id, squash=self.random.random() < 0.4).changed:
            raise Problem("It was there already.")
        files, lines = self.repo.files("main"), self.repo.read("main", "shared").splitlines()
        assert not any(line.startswith("<<<<<<<") for line in lines)
        if not task.accepted:
            assert task.is_met_by(files)
            assert {line for line in shared if line.startswith("teammate")} <= {*lines}
            at_its_start = self.repo.files(task.started_from)
            for other in known:
                if (
                    other.is_met_by(before)
                    and f"met-{other.number}" not in at_its_start
                    and not other.accepted
                ):
                    assert other.is_met_by(files)

    def clean(self):
        names = [self.pick(lambda run: run.status.final)[1].id] if self.random.random() < 0.5 else []
        merged, records = self.random.random() < 0.6, self.random.random() < 0.3
        [*finishing.clean(self.session, names, merged=merged, records=records, dry_run=False)]

    def work(self):
        """Returns the pieces of work that a commit of the repository or a workspace has."""
        in_commits = self.repo.git("log", "--all", "-m", "--format=", "--name-only").split()
        in_workspaces = [file.name for file in self.node.home.work("").glob("*/*/*/work-*")]
        return {name for name in (*in_commits, *in_workspaces) if name.startswith("work-")}

    def play(self):
        by_the_user = [
            self.edit_workspace,
            self.edit_branch,
            self.delete_branch,
            self.teammate_commits,
            self.revert,
        ]
        verbs = [
            self.start,
            self.resume,
            self.cancel,
            self.accept,
            self.revise,
            self.update,
            self.merge,
            self.clean,
        ]
        actions = self.random.choices(
            [*by_the_user, *verbs], [3, 2, 1, 2, 2, 4, 1, 2, 2, 2, 3, 7, 4], k=STEPS
        )
        for action in [*[self.start] * 5, *actions, *[self.merge] * 8]:
            work, main, has_worked = self.work(), self.morning.main, False
            with suppress(Problem):
                action()
                has_worked = True
            print(action.__name__, "" if has_worked else "(refused)")
            if action in verbs:
                assert work <= self.work()
                assert self.morning.main == main or (action == self.merge and has_worked)
            assert self.repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("seed", range(int(os.environ.get("SUPERLOOP_TEST_SEEDS", "4"))))
def test_no_work_is_lost_and_main_has_only_what_passed(idle, repo, script, seed):
    world = World(idle, repo, script, seed)
    with world.session:
        world.play()
    assert len(world.work()) >= 3
