"""The programs in examples/ build and work."""

import sys

from harness import (
    BUILD,
    FIND_CUPROBE,
    FIXTURES,
    LINK_CUPROBE,
    PROGRAMS,
    SOURCE,
    fake_driver,
    must,
    run,
)


def test_the_c_example(tmp_path):
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    must("cc", *strict, SOURCE / "examples/check.c", *LINK_CUPROBE, "-o", tmp_path / "check")
    for gpu, exit, words in [
        ("H100", 0, "native: "),
        ("T4", 1, "fails: "),
        ("?", 2, "unknown GPU"),
    ]:
        done = run(tmp_path / "check", PROGRAMS / "native", gpu, env=FIND_CUPROBE)
        assert done.returncode == exit and words in done.stdout + done.stderr


def on_an_h100(folder):
    fake_driver(folder)
    return {**FIND_CUPROBE, "CUPROBE_LIBCUDA": folder / "libcuda.so.1"}


def test_the_python_example(tmp_path):
    output = must(sys.executable, SOURCE / "examples/probe.py", env=on_an_h100(tmp_path))
    assert output == "0 NVIDIA H100 80GB HBM3 9.0\n"


def test_the_back_end_example(tmp_path):
    program = tmp_path / "choose"
    must("c++", "-std=c++17", SOURCE / "examples/choose_backend.cpp", *LINK_CUPROBE, "-o", program)
    images = FIXTURES / "selection/images"
    plugins = ["sm_80-13.0.fatbin", "sm_90-13.0.fatbin"]
    env = {"LD_LIBRARY_PATH": f"{BUILD}/src/core:{fake_driver(tmp_path)['LD_LIBRARY_PATH']}"}
    assert must(program, *plugins, env=env, cwd=images).endswith(f"Load {plugins[1]}\n")
