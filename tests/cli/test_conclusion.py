"""Exit 0 means that GPU code was read and will load."""

import json
import random

import pytest
import shapes
from harness import FIXTURES, PROGRAMS, cuprobe, document, fake_driver, only, write
from roots import needs_no_driver
from stand_ins import (
    banner,
    distribution,
    image,
    install,
    library,
    program,
    runpath,
    site_packages,
    wheel,
)

pytestmark = pytest.mark.usefixtures("no_search_path")
H100, T4 = ["--gpu", "H100"], ["--gpu", "T4"]
CONCLUSIONS = {0: "passed", 1: "failed", 2: "bad_input", 3: "undecided"}


def ends(exit, *arguments, **options):
    report = document("check", *arguments, exit=exit, **options)
    assert (report["conclusion"], report["passed"]) == (CONCLUSIONS[exit], exit == 0)
    return report


def test_inputs_without_device_code_tell_nothing(tmp_path):
    (tmp_path / "dist").mkdir()
    plain = wheel(tmp_path / "a-1-py3-none-any.whl", distribution("a", "1", {"a.py": ""}))
    for path in [tmp_path / "dist", plain, write(tmp_path / "k.cu", "__global__ void k() {}")]:
        ends(3, path, *H100)
        ends(0, path, *H100, "--allow-no-code")
        ends(1, path, *H100, "--allow-no-code", "--require", "native")
    ends(0, plain, PROGRAMS / "native", *H100)


def test_a_framework_for_the_cpu_fails_unless_another_package_uses_the_gpu(lib, venv):
    install(venv, distribution("torch", "2.9.1", {"torch/lib/libtorch_cpu.so": lib("cpu.so")}))
    only(ends(1, venv, *H100, "--allow-no-code")["findings"], "cpu_only_build", "error")
    nccl = lib("libnccl.so.2", device_code=True)
    install(venv, distribution("nvidia-nccl-cu13", "2.32", {"nvidia/nccl/lib/libnccl.so.2": nccl}))
    only(ends(1, venv, *H100)["findings"], "cpu_only_build", "error")
    install(venv, distribution("fast", "1", {"fast/_C.so": lib("_C.so", device_code=True)}))
    only(ends(0, venv, *H100)["findings"], "cpu_only_build", "warning")


def test_a_library_that_cannot_be_loaded_does_not_pass(lib, venv, here, tmp_path):
    blas = lib("libcublas.so.10", defines=["f"])
    module = lib("_C.so", calls=["f"], needs=[blas], device_code=True)
    user = distribution("fast", "1", {"fast/_C.so": module})
    install(venv, user)
    only(ends(1, venv, env=here())["findings"], "library_missing", "error")
    only(ends(3, venv, *H100)["findings"], "library_missing", "warning")
    in_image = {f"usr/lib/python3/site-packages/{path}": data for path, data in user.items()}
    only(
        ends(1, image(tmp_path / "a.tar", in_image), *H100)["findings"], "library_missing", "error"
    )
    ends(0, wheel(tmp_path / "fast-1-py3-none-any.whl", user), *H100)

    place = "nvidia/cublas/lib/libcublas.so.10"
    install(venv, distribution("nvidia-cublas-cu11", "11.0", {place: blas}))
    only(ends(1, venv, env=here())["findings"], "library_out_of_reach", "error")
    only(ends(3, venv, *H100)["findings"], "library_out_of_reach", "warning")
    ends(0, venv, env=here((site_packages(venv) / place).parent))


def test_a_package_that_has_lost_a_library_is_not_settled(lib, venv):
    kernels = lib("k.so", device_code=True)
    install(venv, distribution("a", "1", {"a/one.so": kernels, "a/two.so": kernels}))
    (site_packages(venv) / "a/two.so").unlink()
    only(ends(3, venv, *H100)["findings"], "package_incomplete", "warning")


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_package_that_looks_up_the_call_for_cubins_takes_more_than_ptx(lib, tmp_path, is_packed):
    nvrtc = lib("libnvrtc.so.12", source=banner("12.8.93"), defines=["nvrtcGetPTX"])
    jit = lib("jit.so", runpath("$ORIGIN"), calls=["nvrtcGetPTX"], needs=[nvrtc])
    by_name = lib("calls.so", source='const char* call = "_cy_nvrtcGetCUBIN";')
    for number, (more, exit) in enumerate([({}, 1), ({"a/calls.so": by_name}, 0)]):
        files = distribution("a", "1", {"a/jit.so": jit, "a/libnvrtc.so.12": nvrtc, **more})
        place = tmp_path / f"a-{number}-py3-none-any.whl"
        ends(exit, wheel(place, files) if is_packed else install(place, files), "--gpu", "T4@550")


def test_a_program_is_judged_with_its_own_libraries(tmp_path, here):
    kernels = library(tmp_path / "lib/libkernels.so", device_code=True)
    app = program(tmp_path / "bin/app", runpath("$ORIGIN/../lib"), needs=[kernels])
    for path in [app, app.parent]:
        ends(0, path, *H100)
        assert ends(1, path, *T4)["results"][-1]["path"] == str(kernels)
    kernels.unlink()
    only(ends(1, app, env=here())["findings"], "program_library_missing", "error")
    only(ends(3, app, *H100)["findings"], "program_library_missing", "warning")


def test_another_machine_has_its_own_cuda(tmp_path, here):
    blas = library(tmp_path / "toolkit/libcublas.so.10", device_code=True)
    app = program(tmp_path / "app", needs=[blas])
    assert len(ends(0, app, env=here(blas.parent))["results"]) == 2
    assert len(ends(3, app, *T4, env=here(blas.parent))["results"]) == 1
    assert ends(0, PROGRAMS / "default_12", *H100)["findings"] == []


def test_doctor_fails_on_an_error_and_still_says_that_cuda_is_usable(here):
    report = document("doctor", FIXTURES / "samples/13.2/k_80.cubin", env=here(), exit=1)
    assert (report["usable"], report["passed"]) == (True, False)
    assert document("doctor", env=here())["passed"]


def test_doctors_text_shows_a_uuid_only_on_request(here):
    assert "GPU-" not in cuprobe("doctor", env=here()).stdout
    assert "GPU-" in cuprobe("doctor", "--verbose", env=here()).stdout


@pytest.mark.parametrize(
    "typed, expected",
    [
        ("T4 H100@580", [("T4", "11.4"), ("H100", "13.0")]),
        ("T4 RTX 4090@550 A100", [("T4", "11.4"), ("RTX 4090", "12.4"), ("A100", "11.4")]),
        ("A100 80GB@CUDA 12.4, T4 @ 580", [("A100", "12.4"), ("T4", "13.0")]),
        ("AGX Orin@JetPack 6.2", [("AGX Orin", "12.6")]),
    ],
)
def test_a_gpu_with_a_driver_of_its_own(typed, expected):
    report = document("check", PROGRAMS / "native", "--gpu", typed, "--driver", "470", exit=None)
    found = [(each["label"], each["driver"]) for each in report["results"]]
    assert len(found) == len(expected)
    for (label, driver), (name, wanted) in zip(found, expected):
        assert (name in label, driver) == (True, wanted)


def test_a_saved_image_whose_end_is_zeros_is_damaged(lib, tmp_path):
    saved = image(tmp_path / "a.tar", {"k.so": lib("k.so", device_code=True)}).read_bytes()
    kept = saved.index(b"manifest.json")
    path = write(tmp_path / "cut.tar", saved[:kept].ljust(len(saved), b"\0"))
    assert "manifest is missing" in ends(2, path, *H100)["errors"][0]["cause"]


GOOD, BAD = (PROGRAMS / name for name in ["native", "cubin_too_old"])


def test_a_baseline_pairs_files_by_their_exact_folders_first(tmp_path):
    for path, source in {
        "old/12.4": BAD,
        "old/12.8": GOOD,
        "new/12.8": BAD,
        "new/12.9": GOOD,
    }.items():
        write(tmp_path / path / "app", source.read_bytes())
    saved = write(tmp_path / "saved.json", json.dumps(ends(1, tmp_path / "old", *H100)))
    worse = ends(1, tmp_path / "new", *H100, "--baseline", saved)["baseline"]["regressions"]
    assert [each["subject"] for each in worse] == [str(tmp_path / "new/12.8/app")]


def test_an_older_baseline_knows_a_fault_that_was_only_a_warning_then(lib, venv, tmp_path):
    install(venv, distribution("torch", "2.9.1", {"torch/lib/libtorch_cpu.so": lib("cpu.so")}))
    report = ends(1, venv, *H100)
    del report["conclusion"]
    report["passed"], report["findings"][0]["severity"] = True, "warning"
    ends(0, venv, *H100, "--baseline", write(tmp_path / "saved.json", json.dumps(report)))


@pytest.mark.parametrize("seed", range(20))
def test_any_check_passes_against_its_own_answer(tmp_path, seed):
    chance = random.Random(seed)
    programs = sorted(PROGRAMS.iterdir())
    paths = []
    for number in range(chance.randint(1, 5)):
        names = chance.sample(["12.4/k.so", "12.8/k.so", "k.so.1", "k.so.2", "k-1a2b3c4d.so"], 3)
        files = {f"a/{name}": chance.choice(programs) for name in names}
        package = distribution(chance.choice("ab"), f"1.{number}", files)
        path = tmp_path / f"a-1.0-cp3{number + 9}-none-any"
        if chance.random() < 0.5:
            paths.append(wheel(path.with_name(f"{path.name}.whl"), package))
        else:
            paths.append(install(path, chance.choice([files, package])))
    paths += chance.sample(paths, chance.randint(0, 1))
    chance.shuffle(paths)
    gpus = chance.sample(["V100", "T4@550", "RTX 2080@550", "A100", "H100@570", "B200"], 3)
    arguments = [*paths, "--gpu", ",".join(gpus)]
    saved = write(tmp_path / "saved.json", cuprobe("check", *arguments, "--json", exit=None).stdout)
    assert ends(0, *arguments, "--baseline", saved)["baseline"]["regressions"] == []


def test_a_gpu_that_refuses_work_does_not_pass(tmp_path):
    env = fake_driver(tmp_path, [{"attributes": {"20": 2}}])
    kernels = write(tmp_path / "k.so", shapes.library("sm_90"))
    only(ends(1, kernels, env=env)["causes"], "compute_prohibited", "error")


@needs_no_driver
def test_a_jit_does_not_pass_without_the_drivers_compiler(tmp_path):
    env = fake_driver(tmp_path)
    (tmp_path / "libnvidia-ptxjitcompiler.so.1").unlink()
    ends(0, write(tmp_path / "native.so", shapes.library("sm_90")), env=env)
    report = ends(1, write(tmp_path / "jit.so", shapes.library("compute_80")), env=env)
    assert report["causes"][0]["id"] == "jit_compiler_missing"
