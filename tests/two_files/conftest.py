"""The two files, written and compiled once for all the tests."""

import re

import pytest
from adopters import ANSWERS, GCC_WARNINGS, PROBE_ONLY, compile_two_files
from harness import (
    BUILD,
    FIXTURES,
    LINK_CUPROBE,
    NO_DRIVER,
    PLUGIN,
    PROGRAMS,
    SAMPLES,
    SOURCE,
    T4,
    document,
    fake_driver,
    must,
)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_files")
    must(SOURCE / "scripts/amalgamate", folder)
    return folder


@pytest.fixture(scope="session")
def loader(files):
    return compile_two_files(files, files / "whole.o", "-O2", *GCC_WARNINGS)


@pytest.fixture(scope="session")
def probe_only(files):
    return compile_two_files(files, files / "probe.o", "-O2", PROBE_ONLY, *GCC_WARNINGS)


@pytest.fixture
def build(files, loader, tmp_path):
    def program(compiler, *arguments):
        must(compiler, f"-I{files}", *arguments, loader, "-lstdc++", "-lm", "-o", tmp_path / "app")
        return tmp_path / "app"

    return program


@pytest.fixture(scope="session")
def assert_same_answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    link = [*LINK_CUPROBE, f"-Wl,-rpath,{BUILD}/src/core"]
    must("g++", "-std=c++17", ANSWERS, *link, "-o", folder / "app")
    found = document("scan", PROGRAMS, SAMPLES, FIXTURES / "selection", PLUGIN, exit=None)["files"]
    on_linux = [file for file in found if file["format"] in ("elf", "fatbin", "cubin", "ptx")]
    assert {"lz4", "zstd"} <= {name for file in on_linux for name in file["compression"]}
    inputs = [file["path"] for file in on_linux]
    machines = [fake_driver(folder / "h100"), fake_driver(folder / "t4", [T4]), NO_DRIVER]

    def compare(program, without_kernel_names=False):
        for env in machines:
            answers = [must(each, *inputs, env=env) for each in [program, folder / "app"]]
            if without_kernel_names:
                answers = [re.sub("(missing:|such as) .*", "", each) for each in answers]
            assert answers[0] == answers[1]

    return compare
