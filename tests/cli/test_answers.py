"""The first line is the answer, one cause is told once, and a fix can be typed."""

import shlex

import pytest
from harness import PROGRAMS, cuprobe, document, fake_driver, write
from shapes import WIDE, empty_dll, library, wheel
from stand_ins import distribution, install

FLEET = "P100,V100,T4,A100,L4,H100,B200,B300,RTX 5090,RTX 3090"


def lines(*arguments, exit=None, **options):
    return cuprobe(*arguments, exit=exit, **options).stdout.splitlines()


@pytest.fixture
def sound(venv):
    tuned = library(WIDE, WIDE, "sm_80", "sm_100f")
    for name in ["cublas", "cusparse", "cufft"]:
        install(venv, distribution(f"nvidia-{name}", "13", {f"nvidia/lib{name}.so.13": tuned}))
    addon = distribution("addon", "1", {"addon/_C.so": library(WIDE)}, ["framework"])
    return install(venv, addon, distribution("framework", "2", {"framework/core.so": tuned}))


def test_a_sound_environment_lists_what_was_installed(sound, tmp_path):
    first, *rest = lines("check", sound, "--gpu", "H100@580", exit=0)
    assert first.startswith("Passed: framework 2 and ")
    assert {"  ok  framework 2", "  ok  addon 1"} <= set(rest)
    assert "limited" in "".join(lines("check", sound, "--gpu", "H100", "--verbose"))
    first = lines("doctor", sound, env=fake_driver(tmp_path), exit=0)[0]
    assert first.startswith("CUDA is usable: framework 2")


def test_an_old_driver_is_told_once_for_what_the_others_stand_on(sound):
    text = lines("check", sound, "--gpu", "H100@550", exit=1)
    assert text[0].startswith("error[package_fails]: framework 2 needs NVIDIA driver 580")
    assert "  The same stops addon." in text


def test_gpus_and_drivers_that_fare_alike_share_a_row(sound):
    text = lines("check", sound, "--gpu", FLEET, "--driver", "535,550,570,580")
    assert len(text) < 25 and max(map(len, text)) <= 160
    (row,) = [line for line in text if line.startswith("  runs ")]
    assert row.endswith(" T4, A100, L4, H100, B200, B300, RTX 5090, RTX 3090 with driver 580")


def test_a_lost_module_is_named(venv):
    install(venv, distribution("a", "1", {"main.so": library(WIDE), "hop.so": library("sm_90a")}))
    assert lines("check", venv, "--gpu", "A100")[1].endswith("runs on the A100 without hop.so")


def test_nothing_is_said_to_pass_where_nothing_was_judged(venv):
    install(venv, distribution("a", "1", {"a.py": ""}))
    assert lines("check", venv, "--gpu", "H100", exit=3)[0].startswith("warning[no_device_code]")


@pytest.mark.parametrize(
    "gpus, drivers, expected",
    [
        ("T4@550,H100@580", [], ["sm_75 12.4", "sm_90 13.0"]),
        ("T4@550 H100 @ R580", [], ["sm_75 12.4", "sm_90 13.0"]),
        ("L4, RTX 5090@12.8, T4", ["--driver", "535"], ["sm_89 12.2", "sm_120 12.8", "sm_75 12.2"]),
    ],
)
def test_a_gpu_may_have_its_own_driver(gpus, drivers, expected):
    results = document("check", PROGRAMS / "native", "--gpu", gpus, *drivers, exit=None)["results"]
    assert [f"{each['gpu']} {each['driver']}" for each in results] == expected


@pytest.mark.parametrize("pair", ["T4@", "@550", "T4@550@580", "T4@new"])
def test_half_a_pair_is_refused(pair):
    assert cuprobe("check", PROGRAMS / "native", "--gpu", pair, exit=2).stderr


def test_the_flags_are_the_fewest():
    text = "".join(lines("check", PROGRAMS / "native", "--gpu", "B200,B300,RTX 5090,GB10"))
    assert text.count("-gencode") == 2 and "code=sm_100 " in text and "code=sm_120 " in text


def test_a_packages_fix_respects_the_driver(venv):
    install(venv, distribution("a", "1", {"k.so": library("sm_80")}))
    (package,) = document("check", venv, "--gpu", "H100@535", exit=1)["packages"]
    assert "CUDA 11.8 to 12.x" in package["fix"]["text"] and package["fix"]["command"] is None


def torch_command(venv, version, cuda, gpus, *others, targets="sm_90"):
    files = {"torch/version.py": f"cuda = '{cuda}'", "torch/lib/libk.so": library(targets)}
    install(venv, distribution("torch", version, files), *others)
    packages = document("check", venv, "--gpu", gpus, exit=1)["packages"]
    fixes = [each["fix"] for each in packages if each["name"] == "torch" and each["fix"]]
    return fixes[0]["command"] and shlex.split(fixes[0]["command"])


@pytest.mark.parametrize(
    "version, cuda, gpus, index",
    [
        ("2.9.1", "12.8", "GTX 1080@580", "cu126"),
        ("2.9.0+cu126", "12.6", "RTX 5090@570", "cu128"),
        ("2.11.0", "13.0", "H100@550", "cu126"),
        ("2.11.0", "13.0", "V100@580,B200@580", "cu128"),
        ("2.12.0", "13.0", "RTX 5090@570", "cu128"),
        ("2.4.1", "12.1", "RTX 5090@580", "cu130"),
        ("2.9.1", "12.8", "GTX 1080@580,RTX 5090@580", None),
        ("2.9.1", "12.8", "RTX 5090@550", None),
        ("2.9.1", "12.8", "GB10@580", None),
    ],
)
def test_the_index_of_torch_that_serves_every_gpu(venv, version, cuda, gpus, index):
    command = torch_command(venv, version, cuda, gpus)
    if index is None:
        assert command is None
    else:
        assert command[:4] == [f"{venv}/bin/python", "-m", "pip", "install"]
        assert f"https://download.pytorch.org/whl/{index}" in command


def test_a_command_keeps_a_folders_name_as_text(tmp_path):
    venv = write(tmp_path / "it's $(a) venv/pyvenv.cfg").parent
    assert torch_command(venv, "2.9.1", "12.8", "GTX 1080")[0] == f"{venv}/bin/python"


@pytest.mark.parametrize(
    "name, start",
    [("plain", "/"), ("a, b", 'python -m pip --python "/'), ("a\u201db", None), ("a%b%", None)],
)
def test_a_command_for_windows_suits_both_of_its_shells(tmp_path, name, start):
    venv = write(tmp_path / name / "pyvenv.cfg").parent
    for path, data in distribution("torch", "2.8.0", {"torch/cpu.dll": empty_dll()}).items():
        write(venv / "Lib/site-packages" / path, data)
    (finding,) = document("check", venv, "--gpu", "RTX 4090", exit=1)["findings"]
    assert finding["command"].startswith(start) if start else finding["command"] is None


def test_doctor_opens_with_the_error(venv, tmp_path):
    install(venv, distribution("a", "1", {"k.so": library("sm_80")}))
    assert lines("doctor", venv, env=fake_driver(tmp_path), exit=1)[0].startswith(
        "error[package_fails]: a 1 has no code"
    )


def test_no_flags_are_given_that_no_toolkit_takes_together(tmp_path):
    path = wheel(tmp_path, "a", "1", {"a/k.so": library("sm_90-12.0")})
    text = "\n".join(lines("check", path, "--gpu", "V100,sm_110", exit=1))
    assert "one build for each GPU" in text and "-gencode" not in text


@pytest.mark.parametrize(
    "gpu, has_one",
    [
        ("Jetson Nano@JetPack 4.6", False),
        ("Xavier NX@JetPack 5.1", False),
        ("AGX Orin@JetPack 5.1", True),
    ],
)
def test_only_a_jetpack_that_the_board_has_is_advised(gpu, has_one):
    (cause,) = document("check", PROGRAMS / "default_12", "--gpu", gpu, exit=1)["causes"]
    assert ("JetPack" in cause["fix"]) == has_one


def test_a_missing_path_is_not_said_to_lack_code(tmp_path):
    text = lines("check", tmp_path / "dist", "--gpu", "H100", exit=2)
    assert text[0] == "Some input could not be read: 1 error"
    assert "--allow-no-code" not in "".join(text)
