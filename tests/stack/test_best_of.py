"""`start --best-of`."""

import pytest

from tests.harness.family import ACCEPT, children_of, statuses
from tests.harness.script import say
from tests.harness.waiting import is_alive

DONE = "test -f done"


@pytest.fixture
def start(node, repo, script):
    """Gives each keyword's body to an agent of that name, and makes those the candidates."""

    def started(*flags, judge=ACCEPT, code=0, check=DONE, **bodies):
        agents = {name: script(body, reviewer=ACCEPT) for name, body in bodies.items()}
        agents["judge"] = script(judge)
        for name, agent in agents.items():
            node.configure(f'[agents.{name}]\ncommand = "{agent}"')
        named = [word for name in bodies for word in ("--candidate", name)]
        options = "-d", repo, "--check", check, "--agent", "judge", "--detach"
        run_id = node.cli("start", "Go", *options, *named, *flags).stdout.strip()
        node.cli("wait", run_id, code=code)
        return node.engine.runs.get(run_id), agents

    return started


def test_a_failed_comparison_is_not_accepted_as_empty_and_a_note_settles_it(node, repo, script):
    second, nonsense = (say({"why": "", "best": number}) for number in (2, 7))
    judge = f'grep -q "Take the second" "$prompt" && {second} || {nonsense}'
    run = node.run(repo, script(worker="touch done", reviewer=judge), check=DONE, best_of=2)
    assert "would drop that" in node.cli("accept", run.id, code=2).stderr
    node.cli("continue", run.id, "--note", "Take the second.")
    assert node.settled(run).result.evidence == "checked"


def priced(cost):
    return f'{say({"answer": "Done.", "cost_usd": cost})} > "$SUPERLOOP_RESULT_FILE"'


def test_a_reviewer_compares_those_that_pass_and_each_outcome_and_cost_is_shown(start, node, repo):
    run, agents = start(
        "--best-of",
        3,
        judge=say({"why": "It is shorter.", "best": 3}),
        long=f"echo a long way > done; {priced(0.5)}",
        liar=f"echo nothing > notes; {priced(0.1)}",
        short=f"echo brief > done; {priced(0.25)}",
    )
    assert (run.result.evidence, repo.read(run.work.branch, "done")) == ("checked", "brief")
    assert repo.branches() == {"main", run.work.branch}
    (comparison,) = agents["judge"].calls()
    assert ["+a long way" in comparison.prompt, "+brief" in comparison.prompt] == [True, True]
    assert "+nothing" not in comparison.prompt

    shown, children = node.cli("status", run.id).stdout, children_of(node, run)
    for name, *facts in [
        (1, "long", "COMPLETED", "$0.50"),
        (2, "liar", "FAILED", "$0.30"),
        (3, "short", "$0.25"),
    ]:
        line = next(line for line in shown.splitlines() if f"{children[f'candidate-{name}'].id} " in line)
        assert all(fact in line for fact in facts), shown
    assert "It is shorter." in shown
    assert node.status(run)["usage"]["cost_usd"] == 1.05
    assert "+a long way" in node.cli("diff", children["candidate-1"].id).stdout
    assert "+nothing" in node.cli("diff", children["candidate-2"].id).stdout
    node.cli("merge", run.id)
    assert repo.read("main", "done") == "brief"


def test_the_first_that_passes_stops_the_rest(start, node, repo, tmp_path):
    slow = f"touch {tmp_path}/begun; hang"
    quick = f"until test -e {tmp_path}/begun; do sleep 0.1; done; touch done"
    run, agents = start("--best-of", 2, "--first", slow=slow, quick=quick)
    node.when(children_of(node, run)["candidate-1"], lambda now: now.status.final)
    assert statuses(node, run) == {"candidate-1": "CANCELLED", "candidate-2": "COMPLETED"}
    assert (run.result.evidence, agents["judge"].calls()) == ("checked", [])
    assert not is_alive(agents["slow"].calls()[0].pid)


def test_the_run_fails_with_no_branch_if_no_candidate_passes(start, repo):
    run, _ = start("--best-of", 2, code=1, liar="touch other")
    assert (run.status, run.reason, repo.branches()) == ("FAILED", "no_candidate_passed", {"main"})
    assert "candidate-2" in run.detail


def test_a_winner_is_gated_again_and_gives_way_if_it_fails(start, repo, tmp_path):
    once = f"{DONE} && {{ ! grep -q lucky done || mkdir {tmp_path}/once; }}"
    run, _ = start(
        "--best-of",
        2,
        check=once,
        judge=say({"why": "", "best": 1}),
        lucky="echo lucky > done",
        sound="echo sound > done",
    )
    assert (run.result.evidence, repo.read(run.work.branch, "done")) == ("checked", "sound")


def test_a_candidate_that_asks_does_not_hold_up_one_that_has_passed(start, node):
    run, _ = start("--best-of", 2, asks="echo 'QUESTION: Which one?'", works="touch done")
    assert run.result.evidence == "checked"
    assert (
        node.when(children_of(node, run)["candidate-1"], lambda now: now.status.final).status == "CANCELLED"
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--best-of", "11"], "10"),
        (["--best-of", "0"], "--best-of"),
        (["--best-of", "two"], "--best-of"),
        (["--first"], "--best-of"),
        (["--candidate", "claude"], "--best-of"),
        (["--best-of", "2", "--candidate", "nobody"], "nobody"),
        (["--best-of", "2", "--in-place"], "--in-place"),
        (["-w", "plan", "--in-place"], "--in-place"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(node, repo, flags, cause):
    assert cause in node.cli("start", "Go", "-d", repo, "--adapter-command", "true", *flags, code=2).stderr
