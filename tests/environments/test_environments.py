"""The whole of `check`, on the records of real environments."""

import functools
import json

import pytest
from records import ENVIRONMENTS, HERE, REPLAY, SCENARIOS, expected_of, rebuild, run, transcript

SOUND = [name for name, row in SCENARIOS.items() if not row["culprit"]]
BROKEN = [name for name, row in SCENARIOS.items() if row["culprit"]]
LONGEST_FIRST_LINE = 160


@pytest.fixture(scope="module")
def prefix_of(tmp_path_factory):
    @functools.cache
    def built(environment):
        prefix = tmp_path_factory.mktemp("project").resolve() / "env"
        rebuild(environment, prefix)
        return prefix

    return lambda scenario: built(SCENARIOS[scenario]["environment"])


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_text_has_changed_unseen(scenario, prefix_of):
    """After a change of rule or of wording, run record.py and read the diff of expected/."""
    assert transcript(REPLAY, scenario, prefix_of(scenario)) == expected_of(scenario).read_text()


@pytest.mark.parametrize("scenario", SOUND)
def test_a_sound_environment_passes_without_a_warning(scenario, prefix_of):
    done = run(REPLAY, scenario, prefix_of(scenario), "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert report["packages"]
    assert [each for each in report["causes"] if each["severity"] != "note"] == []


@pytest.mark.parametrize("scenario", BROKEN)
def test_the_first_line_names_the_package_that_the_user_installed(scenario):
    """It reads the expected text, so that renewing that cannot let a worse answer in."""
    _, first_line, *_, exit_code = expected_of(scenario).read_text().splitlines()
    label, _, headline = first_line.partition(": ")
    assert label.startswith(("error[", "warning["))
    assert SCENARIOS[scenario]["culprit"] in headline.replace("(", " ").replace(")", " ").split()
    assert len(first_line) <= LONGEST_FIRST_LINE
    assert (exit_code == "[exit 0]") == (label == "warning[package_needs_jit]")


def test_each_record_is_used():
    assert {path.stem for path in HERE.glob("expected/*")} == set(SCENARIOS)
    assert {path.stem for path in HERE.glob("installed/*")} == set(ENVIRONMENTS)
    assert {row["environment"] for row in SCENARIOS.values()} == set(ENVIRONMENTS)
