"""`check --machine` on what a cluster's nodes have printed."""

import pytest
from harness import FIXTURES, PROGRAMS, cuprobe, document, fake_driver, timeout_for, write

NATIVE = PROGRAMS / "native"
NODE = (FIXTURES / "saved/release_1.0.json").read_text()


def prefixed(prefix, text):
    return "".join(prefix + line + "\n" for line in text.splitlines())


def check(tmp_path, text, exit):
    result = document("check", NATIVE, "--machine", write(tmp_path / "nodes", text), exit=exit)
    assert [each["verdict"] for each in result["results"]] == ["native"]
    return result


@pytest.mark.parametrize("answer, exit", [("hang", 3), ("crash", 3), (802, 3), (100, 0)])
def test_a_node_whose_gpus_are_not_known_does_not_pass(tmp_path, answer, exit):
    env = fake_driver(tmp_path, cuInit=answer)
    bad = cuprobe("devices", "--json", *timeout_for(answer), env=env).stdout
    result = check(tmp_path, prefixed("gpu1: ", NODE) + prefixed("gpu2: ", bad), exit)
    assert "node gpu2" in result["notes"][0]


@pytest.mark.parametrize("output", [NODE[:900], "bash: cuprobe: command not found"])
def test_a_bad_node_is_named_and_the_others_are_checked(tmp_path, output):
    result = check(tmp_path, prefixed("a: ", NODE) + prefixed("b: ", output), exit=2)
    assert [error["cause"].split(":")[0] for error in result["errors"]] == ["node b"]


def test_a_node_without_a_prefix_is_named_by_its_line(tmp_path):
    result = check(tmp_path, NODE + NODE[:900], exit=2)
    assert f"line {len(NODE.splitlines()) + 2}:" in result["errors"][0]["cause"]


def test_an_empty_file_in_a_folder_of_nodes_is_named(tmp_path):
    write(tmp_path / "a.json", NODE)
    write(tmp_path / "b.json")
    result = document("check", NATIVE, "--machine", tmp_path, exit=2)
    assert result["errors"][0]["path"].endswith("b.json") and len(result["results"]) == 1


def test_a_glob_does_not_turn_a_node_into_an_input(tmp_path):
    outputs = [NODE, NODE, "bash: cuprobe: command not found\n", ""]
    files = [write(tmp_path / f"node{i}.out", text) for i, text in enumerate(outputs)]
    result = document("check", NATIVE, "--machine", *files, exit=2)
    assert [error["path"] for error in result["errors"]] == [str(file) for file in files[1:]]
    assert "put --machine before each" in result["errors"][0]["cause"]


def test_a_banner_is_mentioned_and_stays_text(tmp_path):
    text = "Use \x1b[31m/scratch/${USER}\nGood luck\n" + NODE
    assert "2 lines" in check(tmp_path, text, exit=0)["notes"][0]
    assert "\x1b" not in cuprobe("check", NATIVE, "--machine", tmp_path / "nodes").stdout


def test_a_saved_gpu_with_a_driver_that_dropped_it(tmp_path):
    v100 = {"name": "Tesla V100-SXM2-16GB", "attributes": {"75": 7, "76": 0}}
    saved = cuprobe("devices", "--json", env=fake_driver(tmp_path, [v100])).stdout.encode()
    arguments = [PROGRAMS / "default_12", "--machine", "-", "--driver", "580,595"]
    results = document("check", *arguments, stdin=saved, exit=1)["results"]
    assert [each["verdict"] for each in results] == ["jit", "fails"]
