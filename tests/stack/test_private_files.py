"""No other user can read what superloop writes for itself, and nothing else changes its mode."""

import os
import stat

import pytest

from superloop.beat.janitor import Janitor


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def readable_by_others(folder):
    """Lists the files that another user who can enter the folder can read."""
    found = []
    for entry in folder.iterdir():
        if entry.is_dir() and mode(entry) & 0o055:
            found += readable_by_others(entry)
        elif entry.is_file() and mode(entry) & 0o044:
            found.append(entry.name)
    return found


def test_a_home_that_mkdir_made_keeps_its_mode_and_shows_only_the_users_own_files(idle, repo, script):
    idle.home.path.chmod(0o755)
    (idle.home.path / "notes").mkdir()
    (idle.home.path / "notes" / "mine.txt").touch()
    idle.cli("state", "init", "--goal", "By hand", cwd=repo.path)
    check = "touch made && mkdir folder && ls -ld done made folder README | cut -c1-10 | sort"
    run = idle.complete(repo, script("touch done"), check=f"test -f done && {check}")
    assert run.result.gate.results[0].output.split() == [*["-rw-r--r--"] * 3, "drwxr-xr-x"]
    assert sorted(readable_by_others(idle.home.path)) == ["config.toml", "mine.txt"]
    assert mode(idle.home.path) == 0o755
    assert readable_by_others(repo.path / ".agent-tasks") == [".gitignore"]


def test_a_runs_folder_is_private_in_a_shared_runs_dir(idle, repo, script, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    run = idle.complete(repo, script("touch done"), check="test -f done", runs_dir=str(shared))
    assert (run.placement.run_dir / "state.json").exists()
    assert (readable_by_others(shared), mode(shared)) == ([], 0o755)


def test_what_an_earlier_release_left_open_is_closed(idle, repo, script, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    for options in ({}, {"runs_dir": str(shared)}):
        idle.complete(repo, script("touch done"), check="test -f done", **options)
    idle.cli("state", "init", "--goal", "By hand", cwd=repo.path)
    for root in (idle.home.path, shared, repo.path / ".agent-tasks"):
        for folder in root.glob("**/"):
            folder.chmod(0o755)
    assert "stdout" in readable_by_others(idle.home.path)

    Janitor().tidy(idle.engine)
    idle.cli("resume-scan", cwd=repo.path)
    assert readable_by_others(idle.home.path) == ["config.toml"]
    assert readable_by_others(shared) == []
    assert readable_by_others(repo.path / ".agent-tasks") == [".gitignore"]
