"""What scripts/amalgamate writes, against a real GPU and its driver."""

import os
from pathlib import Path

import pytest
from adopters import PROBE_ONLY, compile_two_files
from harness import (
    SOURCE,
    cuda_include,
    document,
    must,
    needs_nvcc,
    nvcc,
    run,
    toolkit_library,
    write,
)

MACHINE = document("devices")
GPU = MACHINE["devices"][0] if MACHINE["devices"] else {"compute_capability": "0.0"}
SM = GPU["compute_capability"].replace(".", "")

pytestmark = pytest.mark.skipif(
    not MACHINE["devices"], reason=f"no GPU: {MACHINE['driver']['reason']}"
)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A machine that cannot fetch the decoders is given the folder in CUPROBE_TWO_FILES."""
    if given := os.environ.get("CUPROBE_TWO_FILES"):
        return Path(given).resolve()
    must(SOURCE / "scripts/amalgamate", made := tmp_path_factory.mktemp("two_files"))
    return made


@pytest.fixture(scope="session")
def files(folder, tmp_path_factory):
    """What a compiler's line needs. They are compiled once, since time on a GPU is dear."""
    output = tmp_path_factory.mktemp("loader") / "cuprobe.o"
    return [f"-I{folder}", compile_two_files(folder, output)]


def test_the_c_example_prints_the_device(files, tmp_path):
    example = SOURCE / "examples/device_info.c"
    must("cc", example, *files, "-lstdc++", "-lm", "-ldl", "-pthread", "-o", tmp_path / "app")
    said = must(tmp_path / "app")
    print(said)
    gib, driver = GPU["total_memory_bytes"] >> 30, GPU["driver_version"]
    assert f"0: {GPU['name']}, sm_{SM}, {GPU['sm_count']} SMs, {gib} GiB, driver {driver}\n" in said


def test_a_program_that_only_probes_prints_the_device(folder, tmp_path):
    sources = [f"-I{folder}", SOURCE / "examples/list_gpus.cpp", folder / "cuprobe.cpp"]
    must("c++", "-std=c++17", PROBE_ONLY, *sources, "-ldl", "-pthread", "-o", tmp_path / "app")
    said = must(tmp_path / "app")
    print(said)
    assert said.startswith(f"{GPU['name']} (device 0, sm_{SM}, {GPU['sm_count']} SMs")
    assert ("integrated" in said.splitlines()[0]) == GPU["integrated"]


@needs_nvcc
@pytest.mark.skipif(0 < int(SM) < 80, reason="needs a GPU newer than sm_75")
@pytest.mark.parametrize(
    "target, words, with_jit, without_jit",
    [
        (f"-arch=sm_{SM}", f"[compiled for sm_{SM}]", True, True),
        ("-arch=sm_75", f"[WARNING: compiled for sm_75, NOT sm_{SM}: running via", True, False),
        ("-gencode=arch=compute_75,code=sm_75", "[ERROR: compiled for sm_75", False, False),
    ],
    ids=["native", "jit", "fails"],
)
def test_a_benchmark(files, tmp_path, target, words, with_jit, without_jit):
    program = nvcc(tmp_path / "app", "-std=c++17", target, SOURCE / "examples/benchmark.cu", *files)
    env = {"CUDA_CACHE_DISABLE": 1}
    done = run(program, env=env)
    print(done.stdout)
    assert done.stdout.startswith(GPU["name"]) and words in done.stdout.splitlines()[0]
    assert (done.returncode == 0) == with_jit
    assert (run(program, env={**env, "CUDA_DISABLE_PTX_JIT": 1}).returncode == 0) == without_jit


def test_the_driver_example(files, tmp_path):
    example = SOURCE / "examples/launch_ptx.cpp"
    must("c++", "-std=c++17", f"-I{cuda_include()}", example, *files, "-o", tmp_path / "app")
    assert must(tmp_path / "app").split() == [str(n * n) for n in range(8)]
    hidden = run(tmp_path / "app", env={"CUDA_VISIBLE_DEVICES": ""})
    print(hidden.stderr)
    assert hidden.returncode == 1 and "NO_DEVICE" in hidden.stderr


def test_the_isolated_probe_by_a_fork(files, tmp_path):
    answers = SOURCE / "tests/two_files/answers.cpp"
    must("c++", "-std=c++17", answers, *files, "-o", tmp_path / "app")
    images = SOURCE / "tests/fixtures/selection/images"
    said = must(tmp_path / "app", images / "compute_80-13.0.fatbin")
    print(said)
    assert said.startswith(GPU["name"]) and f"CUDA will run on the {GPU['name']}" in said


@needs_nvcc
def test_cublas_does_not_speak_for_a_program(files, tmp_path):
    source = """#include <cstdio>
        #include "cuprobe.hpp"
        int main() {
          std::printf("%s %d", cuprobe::header_line().c_str(), cuprobe::runs_natively());
        }"""
    cublas = toolkit_library("libcublas.so")
    link = ["-Wl,--no-as-needed", cublas, f"-Wl,-rpath,{cublas.parent}"]
    must("c++", "-std=c++17", write(tmp_path / "main.cpp", source), *files, *link, cwd=tmp_path)
    assert must(tmp_path / "a.out").endswith("[no device code of its own] 0")
