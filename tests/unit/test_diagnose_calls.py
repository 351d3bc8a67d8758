"""Which calls a diagnosis pays for, and what each is told."""

import re

import pytest

from superloop.workflows.diagnose.answers import TECHNIQUES
from tests.harness.diagnose import (
    Played,
    diagnosis,
    entry,
    hardening,
    mended,
    probed,
    ranking,
    review,
    triage,
)

WITH_SUITE = {"R00/triage": triage(suite_commands=["grep -q fine other"])}
REFUTED = {
    "the probe disagrees": {"R01/diagnostic": probed(probe="exit 1")},
    "the probe crashes": {"R01/diagnostic": probed("false", probe="exit 2")},
    "there is no probe": {"R01/diagnostic": diagnosis(probe="")},
    "there is no test": {"R01/repair": mended(regression="")},
    "the test passes without the fix": {"R01/repair": mended(test="true")},
    "the test fails with the fix": {"R01/repair": mended("echo worse > app")},
    "the fix breaks the suite": WITH_SUITE
    | {
        "R01/repair": mended("echo mended | tee app > other"),
        "R01/repair-2": mended("echo fine > other"),
    },
    "the validation undoes the fix": hardening("echo checks > guard; echo broken > app"),
}


@pytest.mark.parametrize("why", REFUTED)
def test_no_reviewer_is_called_on_what_the_runs_have_refuted(tmp_path, why):
    played = Played(tmp_path, REFUTED[why])
    assert (played.evidence, played.reviews) == ("checked", ["R01/diagnostic-review", "R01/repair-review"])
    assert played.recorded("R01-H01.md").count("No reviewer was called") == 1


@pytest.mark.parametrize("why", REFUTED)
def test_a_run_of_the_first_version_keeps_its_reviews(tmp_path, why):
    played = Played(tmp_path, REFUTED[why], version=1)
    assert (played.evidence, len(played.reviews)) == ("checked", 3)


def test_a_sound_fix_of_one_cause_among_several_is_still_reviewed(tmp_path):
    played = Played(tmp_path, {"R01/repair": mended("echo half > app", test="grep -q half app")})
    assert "R01/repair-review" in played.reviews
    assert "confirmed and fixed" in played.recorded("board.md")


def test_a_stray_edit_that_stays_is_named_to_its_author_and_to_the_next_reviewer(tmp_path):
    steps = {"R01/diagnostic": f"echo logging > other; {probed(probe='exit 1')}"}
    played = Played(tmp_path, steps, in_place=True)
    for step in ("R01/diagnostic-2", "R01/diagnostic-review"):
        assert "It changed other, which it may not. Put that back." in played.prompts[step]


def test_every_later_call_is_shown_what_the_triage_saw(tmp_path):
    seen = {"error": "KeyError: 7", "reproduction": "Export twice.", "recent_changes": "A cache was added."}
    steps = {"R00/triage": triage(**seen), "R00/frame": ranking("", ""), "R01/rerank": ranking("H02")}
    _, *later = Played(tmp_path, steps | {"R01/diagnostic": probed("false")}).prompts.values()
    assert len(later) == 8
    assert all(text in prompt for text in seen.values() for prompt in later)


@pytest.mark.parametrize("name", ["R01-H01", "bug-verdicts/R01-H01.md"])
def test_the_orchestrator_is_given_the_verdicts_that_it_asks_for_and_no_other_file(tmp_path, name):
    steps = {
        "R00/frame": ranking("", ""),
        "R01/diagnostic": probed("false", evidence="It took 41 ms."),
        "R01/rerank": ranking(read_first=[name, "../../../../secret.md"]),
        "R01/rerank-2": ranking("H02", read_first=["triage-1"]),
    }
    played = Played(tmp_path, steps, files={"app": "broken", "secret.md": "Not a verdict."})
    assert "It took 41 ms." not in played.prompts["R01/rerank"]
    assert "It took 41 ms." in played.prompts["R01/rerank-2"]
    assert "There is no file of verdicts called secret." in played.prompts["R01/rerank-2"]
    assert (played.evidence, "R01/rerank-3" in played.prompts) == ("checked", False)


def test_the_verdicts_of_an_earlier_run_and_of_the_triage_just_made_can_be_asked_for(tmp_path):
    first = Played(tmp_path, {"R01/diagnostic": probed("false", evidence="It took 41 ms.")})
    steps = {
        "R01/rerank": ranking(read_first=["R01-H01", "triage-2"]),
        "R01/rerank-2": ranking(""),
    }
    prompt = Played(tmp_path, steps, files=first.files).prompts["R01/rerank-2"]
    assert "It took 41 ms." in prompt
    assert "# bug: triage-2" in prompt


def test_each_technique_has_its_own_guide_which_only_the_diagnostician_is_sent(tmp_path):
    guides = set()
    for technique in TECHNIQUES:
        prompts = Played(tmp_path, {"R00/frame": ranking(entry(technique=technique))}).prompts
        (guide,) = re.findall("## Technique: .*", "".join(prompts.values()))
        guides.add(guide)
        assert guide in prompts["R01/diagnostic"]
        assert ("a longer sleep or a retry is no fix" in prompts["R01/repair"]) == (technique == "timing")
    assert len(guides) == len(TECHNIQUES)


@pytest.mark.parametrize(
    ("said", "version", "stops"),
    [("N/A", 2, False), ("None.", 2, False), ("No one owns it.", 2, True), ("N/A", 1, True)],
)
def test_only_a_real_doubt_of_the_design_stops_the_run(tmp_path, said, version, stops):
    steps = {"R00/frame": ranking("", architecture=said)}
    played = Played(tmp_path, steps, version=version, choices={"R00/architecture": "stop"})
    assert played.evidence == (None if stops else "checked")


def test_the_remarks_on_a_fix_that_is_kept_reach_the_user(tmp_path):
    steps = {
        "R01/repair": mended(assumptions=["Dropped."]),
        "R01/repair-review": review("reject", issues=["Wrong."]),
        "R01/repair-2": mended(assumptions=["Prices are whole."]),
        "R01/repair-review-2": review(issues=["Rename it."], costs=["new_dependency"]),
    }
    remarks = Played(tmp_path, steps, choices={"R01/cost": "keep"}).replay.view.display.remarks
    assert remarks == {
        "Assumed": ["Prices are whole."],
        "Advice": ["Rename it."],
        "Risk": ["The fix means a new dependency or new infrastructure."],
    }
