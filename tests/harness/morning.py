"""A repository with finished runs, whose agent does what the goal or the feedback says in shell."""

import json
import secrets

from tests.harness.script import say

ACCEPT = say({"accept": True, "issues": []})
OBEY = """
if step resolve; then . "$here/resolve"; exit; fi
eval "$(sed -n '/^## \\(Feedback\\|Goal\\)$/{n;n;p;q}' "$prompt")"
"""


class Morning:
    def __init__(self, node, repo, script):
        self.node, self.repo, self.cli = node, repo, node.cli
        self.agent = script(OBEY, reviewer=ACCEPT)
        self.resolves_with("")

    def resolves_with(self, shell):
        (self.agent.folder / "resolve").write_text(shell)

    def run(self, shell, check, target=None, **options):
        return self.node.run(target or self.repo, self.agent, goal=shell, check=check, **options)

    def adding(self, file, **options):
        return self.run(f"echo {file} > {file}", f"test -f {file}", **options)

    def batch(self, *entries):
        """Returns the runs of a batch, once they are at rest."""
        file = self.repo.path.parent / f"batch-{secrets.token_hex(4)}.json"
        defaults = {"target": str(self.repo), "adapter-command": str(self.agent)}
        file.write_text(json.dumps({"defaults": defaults, "runs": entries}))
        runs = self.node.engine.runs.many(self.cli("submit", file).stdout.split())
        return [self.node.settled(run) for run in runs]

    def newest(self, run):
        runs = self.node.engine.runs
        return runs.get(runs.latest_try(run.id))

    def delivery(self, run):
        return self.node.status(run)["delivery"]

    def steps_called(self, run):
        return [call.step for call in self.agent.calls() if call.run == run.id]

    @property
    def main(self):
        return self.repo.git("rev-parse", "main")
