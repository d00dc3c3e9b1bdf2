"""Code that this machine's nvcc builds now."""

import pytest
from harness import (
    FIND_CUPROBE,
    FIXTURES,
    LINK_CUPROBE,
    NO_DRIVER,
    SOURCE,
    document,
    fake_driver,
    must,
    needs_nvcc,
    nvcc,
    run,
    toolkit_library,
    verdicts,
    write,
)
from watching import watch

pytestmark = needs_nvcc

KERNEL = FIXTURES / "programs/src/first.cu"


@pytest.mark.parametrize("built, gpu", [("80", "H100"), ("90a", "A100"), ("100a", "B300")])
def test_the_advised_flags_mend_a_failure(tmp_path, built, gpu):
    known = must("nvcc", "--list-gpu-code").split()
    if gpu == "B300" and "sm_103" not in known:
        pytest.skip("this nvcc does not know sm_103")
    flags = ["-c", KERNEL, f"-gencode=arch=compute_{built},code=sm_{built}"]
    (result,) = document("check", nvcc(tmp_path / "k.o", *flags), "--gpu", gpu, exit=1)["results"]
    mended = nvcc(tmp_path / "k.o", *flags, *result["fix"]["add"]["nvcc"].split())
    assert verdicts(mended, "--gpu", gpu) == ["native"]


def test_dynamic_parallelism_built_for_another_gpu_fails(tmp_path):
    sources = [FIXTURES / "programs/src/main.cpp", SOURCE / "tests/gpu/nested_launch.cu"]
    program = nvcc(tmp_path / "app", *sources, "-rdc=true", "-gencode=arch=compute_80,code=sm_80")
    assert verdicts(program, "--gpu", "A100,H100", exit=1) == ["native", "fails"]
    assert document("scan", program)["files"][0]["cubin"] == ["sm_80"]


def test_the_example_names_the_static_runtime_and_its_own_code(tmp_path):
    program = nvcc(tmp_path / "app", SOURCE / "examples/benchmark.cu", "-arch=sm_90", *LINK_CUPROBE)
    fake_driver(tmp_path)
    fake = {"CUPROBE_LIBCUDA": tmp_path / "libcuda.so.1"}
    line = run(program, env={**FIND_CUPROBE, **fake}).stdout.splitlines()[0]
    release = must("nvcc", "--version").split("release ")[1].split(",")[0]
    assert line.endswith(f"runtime {release}) [compiled for sm_90]")
    line = run(program, env={**FIND_CUPROBE, **NO_DRIVER}).stdout.splitlines()[0]
    assert line.endswith("[compiled for sm_90, compute_90]")


def test_the_toolkits_stub_is_recognised_under_any_path(tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(toolkit_library("stubs/libcuda.so").read_bytes())
    result = document("doctor", env={"LD_LIBRARY_PATH": tmp_path}, exit=1)
    assert result["driver"]["state"] == "stub"
    assert "libcuda_stub" in [finding["id"] for finding in result["findings"]]


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_run_blames_a_driver_that_the_real_runtime_finds_too_old(tmp_path, runtime):
    source = write(
        tmp_path / "app.cu",
        "__global__ void k() {} int main() { int count; return cudaGetDeviceCount(&count); }",
    )
    folder = toolkit_library("libcudart.so").parent
    program = nvcc(tmp_path / "app", source, f"-cudart={runtime}", f"-Xlinker=-rpath={folder}")
    env = fake_driver(tmp_path, version=11080)
    (finding,) = watch(program, env=env, exit=35)["findings"]
    assert finding["id"] == "program_fails" and "the driver for 11.8" in finding["evidence"]
