"""Makes, in a mirror of the target, the commit that would bring a run's work into the user's branch."""

from superloop.engine.control.verify import Say, shell_of
from superloop.engine.gate import checks
from superloop.model.errors import MergeRefused
from superloop.model.run import Run
from superloop.model.text import listing, one_line
from superloop.workspace.commit_rules import CommitRules
from superloop.workspace.git import Git, GitFailed
from superloop.workspace.merging import commit_of
from superloop.workspace.workspace import file_changes


def plain(git: Git, run: Run, rules: CommitRules, tree: str, old: str, tip: str) -> str:
    """Returns a merge commit, or `tip` if a fast-forward keeps the branch's line of first parents."""
    length = git("rev-list", "--first-parent", "--count", f"{old}..{tip}")
    if git.maybe("rev-parse", "--verify", "--quiet", f"{tip}~{length}") == old:
        return tip
    return commit_of(
        git, tree, [old, tip], f"Merge {run.work.branch}: {one_line(run.goal, 60)}", *rules.signing
    )


def squashed(
    git: Git, run: Run, rules: CommitRules, tree: str, into: str, old: str, message: str, say: Say
) -> str:
    """Makes one commit of the work. The user's hooks run before the checks, so their edits are checked."""
    if not rules.active_hooks:
        return commit_of(git, tree, [old], message, *rules.signing)
    assert git.git_dir
    with shell_of(run, {}, say) as shell:
        scratch, draft = shell.logs / "squash", commit_of(git, tree, [old], message)
        try:
            with checks.clean_checkout(shell, git.git_dir, draft, scratch) as exec_env:
                checkout = checks.git_in(shell, scratch, exec_env).with_env(**exec_env.env)
                say(f"Committing, with your hooks: {listing(rules.active_hooks)}.")
                commit = rules.commit(git, checkout, into, old, message)
        except checks.SetupFailed as error:
            raise MergeRefused(str(error)) from None
        except GitFailed as error:
            raise MergeRefused(
                f"Its commit was refused. {error} --message gives it another message."
            ) from None
    if changed := [*file_changes(git, draft, commit)]:
        say(f"Your hooks changed {listing(changed)}.")
    return commit
