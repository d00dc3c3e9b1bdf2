"""The package rules, on the outlines of real wheels."""

import functools
import re

import pytest
from record import HERE, answers_table, labels, name_of, replay

RIGHT = {"passes": ["runs", "limited"], "fails": ["fails"]}


@functools.cache
def answers():
    return [replay(row) for row in labels()]


def pairs(index):
    """For each labelled GPU, whether the answer is right. `unknown` is not."""
    row, found = labels()[index], answers()[index]
    return {gpu: found[gpu] in RIGHT[end] for end in RIGHT for gpu in row[end].split(",") if gpu}


@pytest.mark.parametrize("index", range(len(labels())), ids=list(map(name_of, labels())))
def test_a_wheel_gets_its_labels_but_for_the_accepted_errors(index):
    gpus, _, reason = labels()[index]["accepted_wrong"].partition(": ")
    assert ",".join(gpu for gpu, is_right in pairs(index).items() if not is_right) == gpus
    assert bool(reason) == bool(gpus)


def test_no_verdict_has_changed_unseen():
    """After a change of rule, run record.py and read the diff of answers.tsv."""
    assert answers_table(answers()).splitlines() == (HERE / "answers.tsv").read_text().splitlines()


def test_the_manual_counts_what_is_recorded():
    results = [right for index in range(len(labels())) for right in pairs(index).values()]
    wheels = len(set(map(name_of, labels())))
    for page in ["README.md", "docs/how-it-decides/packages.md"]:
        text = re.sub(r"\s+", " ", (HERE.parents[1] / page).read_text())
        assert f"{wheels} real wheels, {sum(results)} of {len(results)} verdicts" in text
