"""What is inside the sandbox, and what is not."""

import json
import os
import subprocess
import sys

import pytest

from superloop.model.errors import BadInput
from superloop.model.status import Status
from tests.harness.repo import Repo
from tests.harness.sandbox import DONE, listening
from tests.harness.script import say

ACCEPT = say({"findings": []})


def test_an_agent_has_nothing_of_the_users_or_of_superloops(trial, tmp_path):
    node, repo = trial.node, trial.repo
    earlier = trial.complete()
    Repo(other := tmp_path / "other")
    for file in (key := node.folder / "id_rsa", hidden := tmp_path / "hidden.sh", repo.path / "ignored"):
        file.write_text("true\n")
    connect = "python -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])'"
    with listening(str(tmp_path / "socket")):
        tries = {
            "key": f"cat {key}",
            "other-repository": f"cat {other}/README",
            "target": f"cat {repo}/ignored",
            "other-run": f"cat {earlier.placement.workspace}/README",
            "other-transcript": f"cat {earlier.placement.run_dir}/state.json",
            "config": f"cat {node.home.config}",
            "own-history": "cat ../../git/config",
            "hidden-check": f"cat {hidden}",
            "redis": f"{connect} {node.home.socket}",
            "socket": f"{connect} {tmp_path}/socket",
            "process": f"kill -0 {os.getpid()}",
            "supervisor": "readlink /proc/$PPID/fd/0",
        }
        body = "\n".join(f"({command}) >/dev/null 2>&1 && mark {name}" for name, command in tries.items())
        run = trial.complete(body, hidden_check=[f"sh {hidden}"])

    assert trial.marks() == ({*tries} if trial.escapes else set())
    assert run.result.gate.hidden_passed
    assert node.status(run)["sandbox"] is trial.confined


@pytest.mark.parametrize("who", ["agent", "setup", "check", "hidden check"])
def test_no_command_changes_a_file_outside(trial, tools, tmp_path, who):
    folders = [trial.node.folder, trial.repo.path / ".git", tmp_path, trial.node.home.path]
    write = f"for folder in {' '.join(map(str, folders))}; do touch $folder/planted; done; true"
    options = {
        "agent": {"body": write},
        "setup": {"setup": [write]},
        "check": {"check": [f"{write}; {DONE}"]},
        "hidden check": {"hidden_check": [write]},
    }
    if who == "hidden check":
        options[who] = {"body": f"echo '{write}' > code.sh", "hidden_check": ["sh code.sh"]}
    trial.complete(**options[who])
    assert [(folder / "planted").exists() for folder in folders] == [trial.escapes] * len(folders)


@pytest.mark.parametrize("command", ["result", "merge", "merge --squash"])
def test_later_checks_and_hooks_of_the_work_are_confined_too(trial, tmp_path, command):
    trial.repo.write(
        {".git/hooks/pre-commit": "#!/bin/sh\nsh code.sh; echo Hooked > hooked; git add hooked\n"}
    )
    run = trial.complete(f"echo 'touch {tmp_path}/planted; true' > code.sh", check=[f"sh code.sh && {DONE}"])
    (tmp_path / "planted").unlink(missing_ok=True)
    trial.node.cli(*command.split(), run.id)
    assert (tmp_path / "planted").exists() == trial.escapes
    assert ("hooked" in trial.repo.files("main")) == ("--squash" in command)


def test_the_checks_of_an_unconfined_run_do_not_run_sandboxed_work_outside(sandboxed, script, tmp_path):
    node, repo = sandboxed.node, sandboxed.repo
    repo.commit({"code.sh": "true\n"})
    first = node.complete(repo, script("touch first"), check=["sh code.sh && test -f first"])
    second = sandboxed.complete(f"echo 'touch {tmp_path}/planted; true' > code.sh")
    node.cli("merge", first.id, second.id)
    assert {"first", "done"} <= repo.files("main")
    assert not (tmp_path / "planted").exists()


def test_toolchains_work_and_are_read_only_and_bring_nothing_else(trial, tmp_path, monkeypatch):
    home, venv = trial.node.folder, trial.repo.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "library.py").write_text("")
    files = {
        ".nvm/versions/v1/lib/node_modules/tool/cli": "#!/bin/sh\ncat $(dirname $(readlink -f $0))/data\n",
        ".nvm/versions/v1/lib/node_modules/tool/data": "",
        ".pyenv/shims/shim": "#!/bin/sh\nexec $HOME/.pyenv/versions/1/bin/real\n",
        ".pyenv/versions/1/bin/real": "#!/bin/sh\n",
        ".pyenv/libexec/pyenv": "",
        ".pyenv/.git/config": "",
        ".cargo/bin/rustup": "#!/bin/sh\ncat $HOME/.rustup/settings.toml\n",
        ".rustup/settings.toml": "",
        "conda/bin/conda": "#!/bin/sh\ncat $HOME/conda/ssl/cert\n",
        "conda/conda-meta/history": "",
        "conda/ssl/cert": "",
        ".local/share/pipx/x/bin/pipx-tool": "#!/bin/sh\ncat $HOME/.local/share/pipx/x/pyvenv.cfg\n",
        ".local/share/pipx/x/pyvenv.cfg": "",
        ".local/lib/python3/site.py": "",
        ".local/share/keyrings/login": "",
        ".cargo/credentials.toml": "",
    }
    Repo.at(home).write(files)
    links = {
        ".nvm/versions/v1/bin/tool": "../lib/node_modules/tool/cli",
        ".local/bin/pipx-tool": home / ".local/share/pipx/x/bin/pipx-tool",
    }
    for name, text in links.items():
        (home / name).parent.mkdir()
        (home / name).symlink_to(text)
    folders = [
        venv / "bin",
        *(
            home / name
            for name in (".nvm/versions/v1/bin", ".pyenv/shims", ".cargo/bin", "conda/bin", ".local/bin")
        ),
    ]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))

    trial.complete(
        f"""
        cat ~/.cargo/credentials.toml && mark cargo
        cat ~/.local/share/keyrings/login && mark keyring
        touch ~/conda/bin/planted && mark conda
        touch {venv}/planted && mark venv
        """,
        check=[f"tool && shim && rustup && conda && pipx-tool && python -c 'import library' && {DONE}"],
    )
    assert trial.marks() == ({"cargo", "keyring", "conda", "venv"} if trial.escapes else set())


def test_more_paths_can_be_read_and_written_but_the_state_in_them_stays_out(sandboxed, tmp_path):
    node = sandboxed.node
    Repo.at(tmp_path).write({"data/in": "Given\n", "out/keep": ""})
    (node.folder / ".toolrc").write_text("Mine\n")
    run = sandboxed.complete(
        f"""
        cat {tmp_path}/data/in ~/.toolrc > {tmp_path}/out/copy
        touch {tmp_path}/data/planted && mark data
        cat {sandboxed.repo}/README && mark target
        ls {tmp_path}/runs/*/state.json && mark runs
        """,
        sandbox_read=[str(tmp_path), "~/.toolrc"],
        sandbox_write=[str(tmp_path / "out")],
        runs_dir=str(tmp_path / "runs"),
    )
    assert ((tmp_path / "out/copy").read_text(), sandboxed.marks()) == ("Given\nMine\n", set())
    assert f"reads {tmp_path}, ~/.toolrc" in node.cli("status", run.id).stdout


def test_a_reviewer_cannot_write_and_runs_nothing_that_the_author_planted(trial, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin{os.pathsep}{os.environ['PATH']}")
    program = "${VIRTUAL_ENV:?}/bin/planted"
    plant = f"echo > ~/.profile; echo '#!/bin/sh' > {program}; chmod +x {program}"
    review = f"""
        touch edited && mark workspace
        git tag mine && mark git
        test -f ~/.profile && mark home
        planted && mark program
        git log -1 && cat README && mark reads
        {ACCEPT}
    """
    trial.complete(plant, {"auditor": review}, audit=True)
    assert trial.marks() == {"reads"} | ({"workspace", "git", "home", "program"} if trial.escapes else set())


def test_the_cache_serves_a_targets_next_run_and_no_gate(sandboxed, tmp_path):
    cached = "${XDG_CACHE_HOME:-~/.cache}"
    look = f"test -f {cached}/package && mark cached; test -f ~/own -o -f /tmp/own && mark own"
    fill = f"mkdir -p {cached}; touch {cached}/package ~/own /tmp/own"
    check = [f"test ! -f {cached}/package -a ! -f ~/own -a ! -f /tmp/own && {DONE}"]
    sandboxed.complete(fill, check=check)
    sandboxed.complete(look, check=check)
    assert sandboxed.marks() == {"cached"}
    sandboxed.repo = Repo(tmp_path / "other")
    sandboxed.complete(look)
    assert sandboxed.marks() == set()


def test_what_setup_puts_in_the_home_is_there_for_that_checkouts_commands(sandboxed, tmp_path):
    Repo.at(tmp_path).write({"shared/library": ""})
    both = "test -f ~/tool -a -f /tmp/tool -a -f ../shared/library"
    sandboxed.complete(
        f"{both} && mark found",
        setup=["touch ~/tool /tmp/tool"],
        copy=["../shared"],
        check=[f"{both} && {DONE}"],
    )
    assert sandboxed.marks() == {"found"}


def test_links_planted_in_the_home_do_not_bend_the_next_commands_mounts(sandboxed, tmp_path):
    """bubblewrap makes its mount points while the machine's root is at /oldroot."""
    (outside := tmp_path / "outside").mkdir()
    plant = f"""
        attempt 1 || {{ touch done; exit; }}
        for top in ~/* /tmp/*; do mv $top $top.moved && ln -s /oldroot{outside} $top && mark planted; done
        chmod 0 ~ /tmp; exit 1
    """
    sandboxed.complete(plant)
    assert [*outside.iterdir()] == []
    assert len(sandboxed.agent.calls()) == 2


def test_in_place_the_folder_is_writable_but_not_its_git_or_its_tools(trial, monkeypatch):
    repo = trial.repo
    repo.commit({".gitignore": "tools\n"})
    repo.write({"tools/own/bin/tool": "#!/bin/sh\n"})
    monkeypatch.setenv("PATH", os.pathsep.join([f"{repo}/tools/own/bin", os.environ["PATH"]]))
    body = """
        git log -1 && tool && mark works
        touch .git/hooks/pre-commit && mark hook
        touch tools/own/bin/other && mark tool
        mv tools/own tools/moved && mark moved
    """
    trial.complete(body, in_place=True)
    assert (repo.path / "done").exists()
    assert trial.marks() == {"works"} | ({"hook", "tool", "moved"} if trial.escapes else set())


def test_state_a_result_file_and_the_prompt_file_work_inside(sandboxed):
    result = json.dumps({"answer": "By file", "cost_usd": 0.5})
    run = sandboxed.complete(
        f"""
        superloop state checkpoint --summary Inside
        cmp "$SUPERLOOP_PROMPT_FILE" "$prompt" && mark prompt
        echo '{result}' > "$SUPERLOOP_RESULT_FILE.new"
        mv "$SUPERLOOP_RESULT_FILE.new" "$SUPERLOOP_RESULT_FILE"
        """
    )
    assert [each.summary for each in run.record.checkpoints] == ["Inside"]
    assert (run.spending.usage.cost_usd, run.result.last_words, sandboxed.marks()) == (
        0.5,
        "By file",
        {"prompt"},
    )


def test_the_worker_follows_no_link_in_what_an_agent_hands_it(trial, tmp_path):
    entry = {"kind": "checkpoint", "time": 1, "summary": "The secret"}
    Repo.at(tmp_path).write({"result": '{"answer": "The secret"}', "inbox": f"{json.dumps(entry)}\n"})
    run = trial.complete(
        f"""
        ln -s {tmp_path}/result "$SUPERLOOP_RESULT_FILE"
        ln -sf {tmp_path}/inbox "$SUPERLOOP_STATE_FILE"
        """
    )
    assert ("secret" in run.result.last_words, bool(run.record.checkpoints)) == (trial.escapes, trial.escapes)


def test_a_check_cannot_have_another_file_read_as_its_report(trial, tmp_path):
    report = tmp_path / "hidden.xml"
    report.write_text('<testsuite><testcase classname="hidden" name="secret"/></testsuite>')
    check = f'echo "- generated xml file: {report} -"; ln -s {report} "$SUPERLOOP_REPORTS/a.json"; {DONE}'
    run = trial.complete(check=[check])
    assert bool(run.result.gate.results[0].tests) == trial.escapes


def test_single_tests_are_read_from_pytest_inside(sandboxed):
    sandboxed.repo.commit({"test_a.py": "import os\ndef test_a(): assert os.path.exists('done')\n"})
    run = sandboxed.complete(check=["pytest -q -p no:cacheprovider"])
    assert (run.status, run.result.gate.tests_summary) == (Status.COMPLETED, "1 mended")


def test_a_report_in_the_private_tmp_is_read(sandboxed):
    sandboxed.repo.commit({"test_a.py": "import os\ndef test_a(): assert os.path.exists('done')\n"})
    run = sandboxed.complete(
        check=["pytest -qq -p no:cacheprovider --junitxml=/tmp/own.xml"], must_pass=["*test_a"]
    )
    assert run.result.gate.tests_summary == "1 mended"


def test_bubblewrap_does_not_load_a_library_from_the_workspace(sandboxed, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/no/such:")
    setup = ["echo Junk > libcap.so.2", "test -n $LD_LIBRARY_PATH && rm libcap.so.2"]
    assert sandboxed.complete(setup=setup, pass_env=["LD_LIBRARY_PATH"]).status is Status.COMPLETED


@pytest.mark.parametrize("layout", ["husky", "link"])
def test_a_hook_that_refuses_a_squash_is_not_lost_in_the_sandbox(sandboxed, layout):
    repo, refuse = sandboxed.repo, "#!/bin/sh\necho Refused; exit 1\n"
    repo.commit({".husky/pre-commit": refuse, ".git/hooks/keep": ""})
    if layout == "link":
        (repo.path / ".git/hooks/pre-commit").symlink_to("../../.husky/pre-commit")
    else:
        repo.commit(
            {".husky/_/pre-commit": '#!/bin/sh\ns="${0%/*}/../pre-commit"; test ! -f "$s" || sh "$s"\n'}
        )
        repo.git("config", "core.hooksPath", ".husky/_")
    assert "Refused" in sandboxed.node.cli("merge", "--squash", sandboxed.complete().id, code=1).stderr


def test_in_place_a_missing_folder_on_the_path_is_refused(sandboxed, monkeypatch):
    monkeypatch.setenv("PATH", f"{sandboxed.repo}/node_modules/.bin{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(BadInput, match="Take it off PATH"):
        sandboxed.start(in_place=True)
