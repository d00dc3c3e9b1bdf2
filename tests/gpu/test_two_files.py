"""What scripts/amalgamate writes, against a real GPU and its driver."""

import os
from pathlib import Path

import pytest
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
def files(tmp_path_factory):
    """A machine that cannot fetch the decoders is given the folder in CUPROBE_TWO_FILES."""
    folder = os.environ.get("CUPROBE_TWO_FILES")
    if not folder:
        must(SOURCE / "scripts/amalgamate", folder := tmp_path_factory.mktemp("two_files"))
    return [f"-I{folder}", Path(folder, "cuprobe.cpp")]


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
def test_a_benchmark_from_one_nvcc_line(files, tmp_path, target, words, with_jit, without_jit):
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
