"""Scripted agents for runs that have children. A part named `a` is done once there is a file `a`."""

from tests.harness.script import say

ACCEPT = say({"accept": True, "issues": []})
# Sets $part, in a part's call.
WHICH_PART = """part=$(sed -n 's/^Make the file \\([a-z0-9]*\\)\\.$/\\1/p' "$prompt" | head -1)\n"""
MAKE = 'echo "$part" > "$part"; echo "Made $part."'


def part(name, *needs):
    return {"name": name, "goal": f"Make the file {name}.", "needs": needs, "checks": [f"test -f {name}"]}


def planning(script, *parts, worker=MAKE, reviewer=ACCEPT):
    """Returns an agent whose plan has these parts, each a name or what `part` returns."""
    plan = {"parts": [part(each) if isinstance(each, str) else each for each in parts]}
    return script(planner=say(plan), worker=WHICH_PART + worker, reviewer=reviewer)


def start_plan(node, target, agent, **options):
    defaults = {"workflow": "plan", "autonomous": True, "check": "test -f a"}
    return node.start(target, agent, "Do all of it", **defaults | options)


def children_of(node, run):
    """Returns a run's children, by the last word of the step that started each."""
    found = node.engine.runs.many(node.get(run).children)
    return {child.parentage.step.removeprefix("part/"): child for child in found}


def statuses(node, run):
    return {name: child.status for name, child in children_of(node, run).items()}
