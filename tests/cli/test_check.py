import json
import os
import pty
import subprocess

import pytest
from harness import (
    CLI,
    FIXTURES,
    NO_DRIVER,
    PROGRAMS,
    SAMPLES,
    T4,
    cuprobe,
    document,
    fake_driver,
    table,
    verdicts,
    write,
)

H100 = ["--gpu", "H100", "--driver", "13.0"]
NATIVE, JIT, FAILS = PROGRAMS / "native", PROGRAMS / "default_12", PROGRAMS / "cubin_too_old"
STALE, SPECIALISED = PROGRAMS / "stale_object_in_wide_build", PROGRAMS / "unit_for_one_other_gpu"
UNKNOWN, EMPTY = SAMPLES / "link/debug_only", SAMPLES / "13.2/nokernel.o"
SAVED = FIXTURES / "saved/schema_1.json"


@pytest.mark.parametrize("row", table("programs/outcomes.tsv"), ids=lambda row: row["name"])
def test_programs_on_this_machines_gpu(row, tmp_path):
    env, program = fake_driver(tmp_path), PROGRAMS / row["name"]
    # Some of the programs link a runtime that this machine need not have.
    alone = [program, "--exclude", "libcudart*"]
    assert verdicts(*alone, env=env, exit=int(row["check_exit"])) == [row["verdict"]]
    settings = {"CUDA_DISABLE_PTX_JIT": "disabled", "CUDA_FORCE_PTX_JIT": "forced"}
    for name, column in settings.items():
        result = document("check", program, env={**env, name: 1}, exit=None)
        assert result["results"][0]["verdict"] == row[f"verdict_jit_{column}"]
        assert name in result["notes"][0]


@pytest.mark.parametrize(
    "arguments, exit",
    [
        ([NATIVE, JIT, EMPTY, SPECIALISED], 0),
        ([JIT, "--require", "native"], 1),
        ([JIT, "--require", "complete"], 0),
        ([SPECIALISED, "--require", "native"], 0),
        ([SPECIALISED, "--require", "native,complete"], 1),
        ([EMPTY, "--require", "native"], 1),
        ([STALE], 1),
        ([STALE, "--allow-partial"], 0),
        ([NATIVE, UNKNOWN], 3),
        ([FAILS, UNKNOWN], 1),
        ([FAILS, UNKNOWN, "/nonexistent"], 2),
    ],
)
def test_exit_codes(arguments, exit):
    assert document("check", *arguments, *H100, exit=exit)["passed"] == (exit == 0)


def test_no_gpu_to_check_against_is_exit_3():
    done = cuprobe("check", NATIVE, env=NO_DRIVER, exit=3)
    assert "--gpu" in done.stdout + done.stderr
    assert not document("check", NATIVE, env=NO_DRIVER, exit=3)["passed"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([NATIVE, "--gpu", ""], "--gpu"),
        ([NATIVE, "--gpu", "RTX 6000"], "Ada"),
        ([NATIVE, "--gpu", "H100", "--driver", "new"], "new"),
        ([NATIVE, "--gpu", "H100", "--require", "speed"], "speed"),
        ([NATIVE, "--gpu", "H100", "--ask-driver"], "--ask-driver"),
        (["--gpu", "H100"], "give a path"),
    ],
)
def test_a_wrong_call_names_its_cause(arguments, cause):
    assert cause in cuprobe("check", *arguments, exit=2).stderr


def test_each_gpu_meets_each_driver_in_the_order_given():
    results = document("check", JIT, "--gpu", " h100; t4,", "--driver", "R580,12.4")["results"]
    assert [(result["label"], result["driver"]) for result in results] == [
        ("H100", "13.0"),
        ("H100", "12.4"),
        ("T4", "13.0"),
        ("T4", "12.4"),
    ]


def test_an_assumed_driver_is_named():
    (result,) = document("check", JIT, "--gpu", "sm_120")["results"]
    assert (result["driver"], result["driver_assumed"]) == ("12.8", True)


def test_a_failed_partial_names_the_kernel_and_the_fix_and_no_way_to_hide_it():
    text = cuprobe("check", STALE, *H100, exit=1).stdout
    for part in ["second_kernel()", "arch=compute_90,code=sm_90"]:
        assert part in text
    assert "--allow-partial" not in text


def test_many_files_fit_a_screen_and_hide_no_failure(tmp_path):
    for number in range(50):
        for kind in [NATIVE, JIT, UNKNOWN]:
            write(tmp_path / f"{kind.name}{number}", kind.read_bytes())
    write(tmp_path / "z_culprit", FAILS.read_bytes())
    lines = cuprobe("check", tmp_path, *H100, exit=1).stdout.splitlines()
    assert len(lines) < 40 and lines[0].startswith("error[program_fails]: z_culprit has no code")
    assert len(cuprobe("check", tmp_path, *H100, "-v", exit=1).stdout.splitlines()) > 150


def test_identical_machines_share_a_column(tmp_path):
    other = cuprobe("devices", "--json", env=fake_driver(tmp_path / "driver", [T4])).stdout
    write(tmp_path / "nodes/a.json", SAVED.read_text().replace("\n", "\r\n").encode("utf-16"))
    write(tmp_path / "nodes/b.json", SAVED.read_text().encode("utf-8-sig"))
    write(tmp_path / "nodes/c.json", other)
    result = document("check", NATIVE, "--machine", tmp_path / "nodes", "--machine", SAVED, exit=1)
    assert [(each["gpu"], each["gpu_count"], each["verdict"]) for each in result["results"]] == [
        ("sm_90", 3, "native"),
        ("sm_75", 1, "fails"),
    ]


def test_a_folder_without_machines_is_an_error(tmp_path):
    (tmp_path / "none").mkdir()
    assert document("check", NATIVE, *H100, "--machine", tmp_path / "none", exit=2)["errors"]


def test_a_newer_schema_is_refused_and_the_other_machines_still_checked(tmp_path):
    newer = write(tmp_path / "new.json", json.dumps({**json.loads(SAVED.read_text()), "schema": 2}))
    result = document("check", NATIVE, "--machine", newer, "--machine", SAVED, exit=2)
    assert "schema 2" in result["errors"][0]["cause"]
    assert len(result["results"]) == 1


def test_a_machine_without_a_gpu_is_named(tmp_path):
    login = write(tmp_path / "login.json", cuprobe("devices", "--json", env=NO_DRIVER).stdout)
    assert (
        "login.json has no GPU" in document("check", NATIVE, "--machine", login, exit=3)["notes"][0]
    )
    assert verdicts(NATIVE, "--machine", login, "--machine", SAVED) == ["native"]


def test_the_drivers_answer_stands_beside_ours(tmp_path):
    env = fake_driver(tmp_path / "agrees")
    (result,) = document("check", NATIVE, "--ask-driver", env=env)["results"]
    assert result["confirmation"]["agreed"] == 1
    env = fake_driver(tmp_path / "refuses", loads={"90": 209})
    assert "bug" in cuprobe("check", NATIVE, "--ask-driver", env=env, exit=1).stdout


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(env, coloured):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", **env}
    subprocess.run([CLI, "check", FAILS, *H100], stdout=theirs, env=env)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)
